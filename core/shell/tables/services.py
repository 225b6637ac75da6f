"""Containers, clusters, clouds, databases and the network. Even reading asks: they are not the project."""

from etabli.core.shell.tables.rule import ask, destructive, options, outside, service, unconfined

_ENGINES = "docker|podman|nerdctl"
_COMPOSE = "docker|podman compose{0}, docker-compose|podman-compose{0}"
_KUBE = (
    "-n --namespace --context --kubeconfig --cluster -l --selector -o --output -c --container -f --filename"
)
_INSIDE = "-e --env -u --user -w --workdir --env-file"

# fmt: off
RULES = [
    # Containers.
    options(_ENGINES, values="-H --host --context -c --config"),
    options(_COMPOSE.format(""), values="-f --file -p --project-name --profile --env-file"),
    destructive(_COMPOSE.format(" down"), "deletes volumes or images", when="-v --volumes --rmi"),
    destructive(_COMPOSE.format(" up"), "discards anonymous volumes", when="-V --renew-anon-volumes"),
    ask(_COMPOSE.format(" down"), "stops and removes the project's containers"),
    ask(f"{_ENGINES} exec|run, {_ENGINES} container exec|run, {_COMPOSE.format(' exec|run')}",
        "runs a command in a container", analysis="command", skip=1, remote=True, harmless="*",
        values=f"{_INSIDE} -v --volume -p --publish --name --network --mount --platform --entrypoint"),
    destructive(f"{_ENGINES} push, {_ENGINES} image push", "publishes an image, replacing any with its tag"),
    ask(f"{_ENGINES} build", "talks to the container engine"),
    outside(f"{_ENGINES} logs|ps|images|inspect|pull", "talks to the container engine"),
    service(f"{_ENGINES}|buildah|skopeo|crictl|ctr|lxc|incus|vagrant|multipass|colima|limactl|virsh|"
            f"VBoxManage|vboxmanage|qm|pct, {_COMPOSE.format('')}", "manages containers or machines"),
    destructive("virsh undefine, VBoxManage|vboxmanage unregistervm, docker swarm leave",
                "removes a machine"),

    # Clusters.
    options("kubectl|oc|k|helm", values=_KUBE),
    ask("kubectl|oc|k exec", "runs a command in a pod", analysis="command", skip=1, remote=True, harmless="*",
        values=_KUBE),
    destructive("kubectl|oc|k drain, kubeadm reset", "evicts what is running"),
    destructive("kubectl|oc|k replace|apply", "deletes resources", when="--force --prune"),
    destructive("kubectl|oc|k scale", "stops every replica", when="--replicas=0", values="--replicas"),
    outside("kubectl|oc|k get|describe|logs|top|explain|auth|diff", "talks to a cluster"),
    destructive("helm uninstall|un|del", "deletes a release"),
    service("kubectl|oc|k|helm|helmfile|kind|k3d|minikube|eksctl|kops|kubeadm|argocd|flux|istioctl|skaffold|"
            "velero|nomad|consul|vault|etcdctl", "acts on a cluster", values=_KUBE),
    destructive("nomad stop, nomad job stop, vault|consul lease|token revoke", "ends something shared"),

    # Infrastructure and clouds.
    ask("terraform|tofu|terragrunt plan", "contacts the provider"),
    destructive("terraform|tofu|terragrunt apply|force-unlock|taint, terraform|tofu state push, pulumi up,"
                "cdk|cdktf|sam|serverless|sls|firebase|fly|flyctl|wrangler|netlify|kamal|eb deploy,"
                "gcloud app|run|functions deploy", "changes live infrastructure"),
    destructive("vercel, vercel deploy", "deploys to production", when="--prod"),
    destructive("pulumi down, aws s3 rb, gsutil|s3cmd|mc rb, aws ec2 release-address|release-hosts",
                "deletes cloud resources"),
    destructive("aws s3 mv, gsutil|s3cmd|mc mv, gcloud storage mv", "deletes the originals",
                unless="--dryrun"),
    options("aws|gcloud", values="--profile --region --project --endpoint-url"),
    destructive("gsutil rsync", "deletes what the source lacks", when="-d"),
    destructive("rclone sync|move|cleanup|dedupe|rmdirs|deletefile, restic forget, borg compact",
                "deletes stored files", unless="-n --dry-run"),
    service("""terraform|tofu|terragrunt|pulumi|cdk|cdktf|sam|serverless|sls|aws|gcloud|gsutil|bq|az|azd|
            doctl|hcloud|linode-cli|oci|ibmcloud|openstack|scw|heroku|fly|flyctl|vercel|netlify|wrangler|
            firebase|supabase|railway|rclone|s3cmd|mc|b2|restic|borg|stripe|op|bw|pass|doppler|cf""",
            "acts on an outside service with your account",
            values="--profile --region --project --query --output -a --app"),
    ask("ansible|ansible-playbook|salt|puppet|chef-client|fab|cap", "changes other machines"),
    destructive("ansible", "removes something from other machines", when="-a=*state=absent* -a=rm?*",
                values="-a"),

    # Databases.
    ask("sqlite3|duckdb", "runs commands from elsewhere", when="-init -cmd -A -append -zip", analysis="sql"),
    options("sqlite3", values="-separator -newline -nullvalue"),
    ask("""psql|pgcli|mysql|mariadb|mycli|sqlcmd|sqlplus|duckdb|clickhouse|clickhouse-client|cqlsh|mongo|
        mongosh|redis-cli|valkey-cli|cockroach|snowsql|usql|influx|cypher-shell|turso|litecli|mysqlsh, bq
        query, wrangler d1 execute, manage.py dbshell""",
        "talks to a database", analysis="sql", operands="text"),
    destructive("dropdb|dropuser|pg_resetwal|pg_dropcluster", "destroys a database or its users"),
    destructive("console doctrine:fixtures:load", "empties the database first", unless="--append"),
    destructive("pg_restore", "drops what it restores", when="-c --clean"),
    destructive("prisma db push", "may drop data", when="--force-reset --accept-data-loss"),
    destructive("drizzle-kit push, dbt run|build|seed", "may drop data", when="--force --full-refresh"),
    destructive("alembic downgrade, flask db downgrade, flyway clean|undo, liquibase rollback|dropAll,"
                "goose|dbmate|migrate down|reset, diesel migration revert|redo, sqlx migrate revert,"
                "artisan migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback, knex migrate:rollback,"
                "sequelize|sequelize-cli db:migrate:undo|db:migrate:undo:all, typeorm migration:revert",
                "undoes migrations, dropping their data"),
    service("""dotnet ef, prisma|alembic|flyway|liquibase|goose|dbmate|diesel|sqlx|knex|sequelize|typeorm|
            drizzle-kit|artisan|mysqladmin|mongorestore|pg_restore|createdb|rabbitmqctl|kafka-topics|
            kafka-topics.sh|wp|drush""",
            "may change a database"),
    outside("pg_dump|pg_dumpall|mysqldump|mongodump|pg_isready", "talks to a database"),

    # The network.
    options("curl", values="-X --request -H --header -u -A -w", outputs="-o --output"),
    destructive("curl", "asks a server to delete something",
                when="-X=DELETE --request=DELETE -X=delete */_delete_by_query*"),
    destructive("http|https|xh|httpie", "asks a server to delete something", when="DELETE delete"),
    destructive("wget", "asks a server to delete something", when="--method=DELETE"),
    unconfined("curl", "downloads files", when="-O --remote-name --remote-name-all"),
    unconfined("wget", "downloads files", unless="--spider -O- -qO- -O=- [-]"),
    outside("curl|wget|http|https|xh|httpie|nc|ncat|netcat|socat|telnet|ping|ping6|dig|nslookup|host|whois|"
        "traceroute|mtr|nmap|mail|sendmail|ssh-keyscan|ssh-copy-id|lynx", "uses the network"),
]
