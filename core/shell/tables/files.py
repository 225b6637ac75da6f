"""Files, text and archives."""

from core.shell.tables.rule import ask, build, destructive, fact, options, read

_RECURSIVE = "-r -R --recursive --dereference-recursive -d --directories"

# fmt: off
RULES = [
    # Looking at names and sizes.
    read("ls|dir|vdir|eza|exa|lsd", operands="names", prints="names",
         values="-I --ignore --ignore-glob --hide --sort --level", harmless="-[!-]* --color --sort"),
    ask("tree", "writes files", when="-o -R", outputs="-o"),
    read("tree", operands="names", values="-L -I -P --filelimit --charset"),
    read("du|dust|ncdu", operands="names", values="-d -B -t --max-depth --exclude", unless="-o",
         prints="labelled", inputs="--files0-from"),
    read("stat", operands="names", values="-c --format --printf"),
    read("readlink|realpath|namei|lsattr|getfacl|pathchk", operands="names"),
    read("file", operands="names", unless="-C --compile", inputs="-f -m"),
    read("find|gfind", analysis="find"),
    read("fd|fdfind", analysis="fd", operands="pattern",
         values="-e -t -d -E -S --extension --type --exclude"),
    fact("test|[", looks="-e -f -d -r -w -x -s -L -h -S -p"),
    fact("basename|dirname", prints="words"),

    # Reading content.
    read("cat|tac", prints="input"),
    read("head|tail", values="-n -c --lines --bytes", prints="input"),
    read("wc", prints="names"),
    ask("sort", "writes a file", when="-o --output", outputs="-o --output", values="-k -t -S -T"),
    read("sort", values="-k -t -S --key --field-separator", unless="--compress-program", prints="input"),
    read("uniq", values="-f -s -w", at_most=1, prints="input"),
    read("shuf", values="-n -i", unless="-o --output", prints="input"),
    read("xxd", values="-l -s -c -g -n", at_most=1),
    read("cut", values="-d -f -c -b --delimiter --output-delimiter", prints="field"),
    read("paste", values="-d --delimiters"),
    read("join", values="-t -j -1 -2 -o -e -a -v"),
    read("column", values="-s -o -c -N"),
    read("nl", values="-s -b -w -n -v -i"),
    read("base64|base32|basenc|iconv", values="-w -f -t", unless="-o --output"),
    read("less|more|most|zless|zmore", unless="-o -O --log-file --LOG-FILE +*[!|]*"),
    read("bat|batcat", values="-l -r -H", unless="--pager cache --generate-config-file"),
    read("diff|colordiff|diff3|zdiff", values="-x -I -U -C -W --exclude --label", searches="*",
         unless="--diff-program"),
    read("sdiff", unless="-o --output --diff-program"),
    read("""rev|fold|fmt|pr|expand|unexpand|comm|cmp|od|hexdump|hd|strings|tsort|look|ptx|col|colrm|numfmt|
         md5|md5sum|shasum|sha1sum|sha224sum|sha256sum|sha384sum|sha512sum|b2sum|b3sum|cksum|sum|zcat|gzcat|
         bzcat|xzcat|zstdcat|lzcat|zipinfo|lz4cat|nm|objdump|readelf|size|otool|c++filt|pdfinfo|identify|
         ffprobe|mediainfo|csvlook|csvcut|csvstat|csvgrep|diffstat|tokei|hexyl|bc|xxhsum|rmd160|csvjson|
         csvsort|csvformat|soxi|pdffonts|bzcmp|zcmp|xzdiff|wdiff|difft"""),
    read("cloc|scc", unless="--out* -o --report-file --extract-with --strip-* --sql* --write-*"),
    read("xmllint|xmlwf", values="--xpath", unless="-o --output --shell -d"),
    fact("tr", prints="input"),
    read("tee", at_most=0),
    read("tee", when="/dev/null /dev/stderr /dev/stdout /dev/tty", at_most=1),
    build("tee", "appends to files", when="-a --append", operands="written"),
    build("tee", "writes files", operands="overwritten"),

    # Searching.
    options("grep|egrep|fgrep|zgrep|zegrep|bzgrep|xzgrep|ggrep|rgrep", operands="pattern",
            values="-e -A -B -C -m -d -D --regexp --exclude --exclude-dir --label",
            inputs="-f --file --include"),
    read("grep|egrep|fgrep|ggrep", when="-l -L -c -q --files-with-matches", prints="names"),
    read("grep|egrep|fgrep|ggrep", when="-n --line-number", prints="labelled", searches=_RECURSIVE),
    read("grep|egrep|fgrep|zgrep|zegrep|bzgrep|xzgrep|ggrep", prints="input", searches=_RECURSIVE),
    options("rg", operands="pattern", inputs="-f --file -g --glob --iglob --ignore-file",
            values="""-e -A -B -C -m -t -T -r -j -M -E -d --regexp --type --type-not --replace --max-depth
            --sort"""),
    ask("rg", "runs another program", when="--pre --hostname-bin"),
    read("rg", when="--files", operands="names", prints="names"),
    read("rg", when="-l --files-with-matches", prints="names"),
    read("rg", when="-n --line-number", prints="labelled", searches="*"),
    read("rg|rgrep", searches="*"),
    read("ag|ack|ack-grep", operands="pattern", values="-A -B -C -G -m --ignore", searches="*",
         unless="--pager --output --ackrc"),
    read("ast-grep", values="-p -l --pattern --lang", searches="*",
         unless="-U --update-all -i --interactive new"),

    # Small languages.
    options("sed|gsed", operands="pattern", values="-e --expression -l", inputs="-f --file", analysis="sed"),
    ask("sed|gsed", "edits files in place", when="-i -I --in-place"),
    ask("sed|gsed|awk|gawk|mawk|nawk", "runs a program from a file", when="-f --file"),
    read("sed|gsed"),
    options("awk|gawk|mawk|nawk", operands="pattern", values="-F -v -e --source --assign --field-separator",
            inputs="-f --file", analysis="awk"),
    ask("awk|gawk|mawk|nawk", "may write files or load code",
        when="-i -l -E -o -p -d -D -W --include --load --exec --pretty-print --profile --dump-variables"),
    read("awk|gawk|mawk|nawk", prints="field"),
    ask("yq|jq|gojq|jaq", "edits files in place", when="-i --inplace --in-place --split-exp"),
    read("jq|gojq|jaq", operands="pattern", values="--arg --argjson --indent", analysis="jq",
         unless="-f --from-file"),
    read("yq", values="-o -p -I", unless="-s --from-file", analysis="jq"),

    # Archives.
    options("tar|gtar|bsdtar", inputs="-f --file -T", values="--exclude"),
    destructive("tar|gtar|bsdtar", "removes files", when="--remove-files --delete --recursive-unlink"),
    read("tar|gtar|bsdtar", when="-t --list tf tvf tzf tzvf tvzf ztf ztvf tjf tjvf tvjf tJf tvJf",
         unless="-x -c -r -u -I -F --to-* --use-* --checkpoint* --rsh-* --index-file --*-script *:* -f=*:*"),
    read("unzip", when="-l -t -p -v -Z", unless="-d -o -T"),
    read("gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd|pigz", when="-c -l -t --stdout --list --test",
         unless="-o --rm"),
    read("7z|7za|unrar l|t, jar tf|tvf, ar t"),
    destructive("zip", "removes files", when="-m -d --move --delete"),
    build("tar|gtar|bsdtar|zip|unzip|gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd|pigz|7z|7za|unrar|jar|ar|cpio",
          "packs or unpacks files"),

    # Changing files.
    build("mkdir", "creates folders", operands="written", values="-m --mode"),
    build("touch", "creates files or changes their dates", operands="written", values="-d -t -r"),
    build("mktemp|mkfifo|split|csplit", "creates files"),
    options("cp|mv|install|gcp", values="-t --target-directory -m -o -g -S"),
    destructive("cp", "empties a file", when="/dev/null", operands="copied"),
    build("cp|install|gcp", "copies files", operands="copied"),
    destructive("mv", "throws files away", when="/dev/null"),
    ask("mv", "moves files", operands="moved"),
    ask("ln", "replaces files with links", when="-f --force", operands="copied"),
    ask("ln|link", "creates links", operands="written"),
    ask("chmod|chown|chgrp|chattr|setfacl|xattr|chflags", "changes who may use files", operands="written"),
    ask("dos2unix|unix2dos|sponge", "rewrites files", operands="written"),
    ask("patch|rename|mmv|sd|ed|ex|vi|vim|nvim|nano|emacs|code|mogrify", "changes files"),
    destructive("rsync", "deletes files that the source lacks, or the source itself",
                when="--del --delete* --remove-source-files --remove-sent-files", unless="-n --dry-run",
                loses="unknown"),
    ask("rsync|scp|sftp|ftp", "copies files, perhaps to another machine"),

    # Destroying files.
    destructive("rm|unlink|rmdir|rimraf|del-cli|grm", "deletes files", operands="removed"),
    destructive("shred|srm|wipe", "destroys files for good", operands="removed", values="-n -s"),
    destructive("trash|trash-put", "moves files to the trash", operands="removed"),
    destructive("truncate", "cuts files short", operands="overwritten", values="-s --size -r"),
    destructive("dd|dcfldd|dc3dd", "overwrites its target", when="of=*", unless="of=/dev/null", analysis="dd"),
    destructive("fdupes|jdupes|rdfind", "deletes duplicates", when="-d --delete -deleteduplicates",
                loses="unknown"),
    destructive("trash-empty|trash-rm|tmpwatch|tmpreaper|bleachbit|npkill|pyclean", "deletes files",
                loses="unknown"),
]
