"""Shell builtins, facts about the system, and its administration."""

from etabli.core.shell.tables.rule import ask, check, destructive, fact, options, outside, read, service, work

_ENVIRONMENT = "prints the environment, which may hold secrets"
_PLAIN_VARIABLES = "PATH HOME USER SHELL PWD LANG TERM EDITOR TMPDIR VIRTUAL_ENV *PATH *_HOME NODE_ENV"

# fmt: off
RULES = [
    # Builtins.
    fact("echo", prints="words"),
    fact("printf", unless="-v"),
    fact("pwd", prints="folder"),
    fact("true|false|:|exit|return|break|continue|wait|sleep|dirs|times|clear|unset|popd|read|mapfile|"
         "readarray|help", unless="-C"),
    fact("shopt", when="nullglob", at_most=1),
    fact("jobs", unless="-x"),
    read("cd|pushd", "changes folder", operands="names"),
    outside("export|declare|typeset|readonly|local", _ENVIRONMENT, at_most=0),
    outside("set", _ENVIRONMENT, at_most=0, unless="-*"),
    fact("set", when="-[CefuvxEo] +[efuvxo]", unless="-- -k -a -P -H [!+penx]*"),
    fact("export|local|readonly|declare|typeset", unless="-[!rxaA]"),
    fact("umask|ulimit|alias|hash|shopt|trap", at_most=0),
    fact("printenv", when=_PLAIN_VARIABLES, at_most=1),
    outside("printenv", _ENVIRONMENT),
    check("source|.", "activates the project's virtual environment", when="*env*/bin/activate", at_most=1),
    work("source|.", "runs a script that could do anything", routine=True),
    destructive("history", "erases the shell's history", when="-c -d"),

    # Facts.
    fact("whoami|logname|id|uname|arch|pgrep|pidof", prints="names", unless="-a -l -d --list* --delimiter"),
    fact("which", prints="programs", at_most=1),
    fact("""which|whereis|type|whatis|apropos|getconf|tput|cal|ncal|factor|expr|yes|locale|tty|uname|id|
         groups|who|w|users|uptime|free|vmstat|iostat|mpstat|df|lscpu|lsblk|lsusb|lspci|lsmod|lsmem|
         lsb_release|sw_vers|vm_stat|pstree|pgrep|pidof|netstat|findmnt|hostid|uuidgen|lsof|top|last|
         getopt|duf"""),
    fact("stty size", at_most=0, unless="-*"),
    fact("compgen", unless="-C -F -W -G -f -d"),
    fact("nvidia-smi", at_most=0, one_dash=True, unless="-[!Lq-]* --[!qfl]* --lock* --filename"),
    work("ldd", "may run the program it looks at"),
    fact("nproc|seq", prints="names", unless="-f -s --format --separator"),
    fact("seq"),
    fact("ss", unless="-K --kill -D --diag"),
    fact("man|info", unless="-P -H -o --pager --html --output */*"),
    outside("ps", _ENVIRONMENT, when="e eww auxe auxww[e] auxe* axe* ae* ew* ww[e] -E -o=*env*",
        values="-o -p -C -u"),
    fact("ps", values="-o -p -C -u"),
    fact("date", when="-I?*", one_dash=True, at_most=0, unless="-[!Iu]* -u?*"),  # no -s in `-Iseconds`
    outside("date", "sets the clock", when="-s --set [0-9]*", values="-d --date -r -v -f", unless="-j"),
    fact("date", when="+%s", at_most=1, prints="names", values="-d --date", looks="-r", unless="-f --file"),
    fact("date", values="-d --date -v", inputs="-f --file", looks="-r"),
    fact("hostname", at_most=0, prints="names", unless="-F -b --file"),
    fact("mount|hostnamectl|timedatectl|route|arp", at_most=0, unless="-a -d -s -f --all"),
    fact("ifconfig", at_most=1),
    outside("ifconfig", "changes a network interface"),
    fact("ip a|addr|address|r|route|l|link|neigh, ip", at_most=0, unless="-b -batch"),
    fact("ip a|addr|address|r|route|l|link|neigh show|list"),
    fact("sysctl", unless="-w -p -f --write --load --system *=*"),
    fact("systemctl status|is-active|is-enabled|list-units|list-unit-files|list-timers", unless="-H --host"),

    # Administration.
    options("hostname|hostnamectl|timedatectl|route|arp|sysctl|ss|nvidia-smi", reach="outside"),
    outside("kill|pkill|killall|xkill|fuser", "signals processes"),
    destructive("shutdown|reboot|halt|poweroff, systemctl poweroff|reboot|halt|kexec, init 0|6",
                "stops the machine"),
    destructive("crontab", "deletes every scheduled job", when="-r"),
    destructive("journalctl", "deletes logs", when="--vacuum*"),
    destructive("iptables|ip6tables", "deletes firewall rules", when="-F -X -D --flush --delete*"),
    destructive("userdel|groupdel|deluser|delgroup|atrm|ipcrm", "deletes from the system"),
    outside("fdisk|sfdisk|parted|gdisk|sgdisk", "reads disks", when="-l --list print"),
    destructive("""mkfs|mke2fs|mkswap|mkdosfs|mkntfs|newfs|wipefs|blkdiscard|fdisk|sfdisk|cfdisk|gdisk|sgdisk|
                parted|lvremove|vgremove|pvremove|lvreduce|pvcreate|nwipe|scrub, cryptsetup luksFormat,
                zpool create|labelclear, zfs rollback, nvme format|sanitize,
                diskutil partitionDisk|zeroDisk|randomDisk|reformat|secureErase""",
                "erases or repartitions a disk"),
    destructive("badblocks", "overwrites a disk", when="-w"),
    destructive("mdadm", "erases or builds an array", when="--zero-superblock --create -C"),
    service("""systemctl|service|launchctl|crontab|journalctl|dmesg|mount|umount|ip|iptables|nft|ufw|
            firewall-cmd|useradd|usermod|passwd|zfs|zpool|btrfs|diskutil|cryptsetup|mdadm|hdparm|defaults|
            tmux|screen|pm2|supervisorctl|adb|xcrun|nmcli|tmutil""",
            "acts on the system outside the project"),
    destructive("fastboot flash|format", "overwrites a device"),
    destructive("tmux kill-server", "ends every session, with whatever runs in it"),
    read("openssl dgst|md5|sha1|sha256|sha512", one_dash=True,
         unless="-out -writerand -sign -engine -provider*"),
    fact("openssl rand", one_dash=True, when="-hex -base64", unless="-out -*rand -engine -provider*"),
    read("openssl x509", one_dash=True, when="-noout", at_most=0, inputs="-in",
         unless="-out -*rand -engine -provider* -*key -CA* -req -new"),
    service("gpg|ssh-keygen|ssh-add|openssl|keytool|security|certbot", "handles keys"),
    ask("open|xdg-open", "reaches the desktop"),
    outside("pbcopy|pbpaste|xclip|xsel|osascript", "reaches the desktop"),
    outside("locate|mdfind|history|getent", "reads outside the project"),

    # Only the user may share a page or sign in, so no broad rule may cover these.
    destructive("etabli pages share|open|token|publish|serve|delete", "changes who can see a page"),
    destructive("etabli undo|redo", "rewrites the files that a turn changed", loses="unknown"),
    ask("etabli, etabli pages", "acts on etabli's own data"),
]
