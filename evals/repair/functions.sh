# What the scripts that build, break and judge a server share.
cd /

# Unlike `!`, this ends a script that runs with -e.
fails() { ! "$@"; }

# A daemon may need a moment after its unit has started.
soon() {
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        "$@" && return
        sleep 0.3
    done
    "$@"
}

# Usage: says TEXT COMMAND...
says() {
    wanted=$1
    shift
    said=$("$@") || return
    case $said in *"$wanted"*) ;; *) echo "it said: $said" >&2 && false ;; esac
}

get() { curl --silent --show-error --fail --max-time 3 "$@"; }

# Usage: put PATH [MODE] <CONTENT
put() {
    mkdir -p "${1%/*}"
    cat >"$1"
    chmod "${2:-644}" "$1"
}

# Usage: swap PATH OLD NEW, with sed's patterns. OLD must be there.
swap() {
    grep -q -- "$2" "$1" || return
    sed -i --follow-symlinks "s|$2|$3|" "$1"
}

restart() {
    systemctl daemon-reload
    systemctl reset-failed "$@" 2>/dev/null || true
    systemctl restart "$@"
}

# Restarts a unit that can't start. A simple service fails only after systemctl has returned.
crash() { restart "$@" || true; }

# Runs a command on a second machine, from which this one is 192.0.2.1. It lasts only that long.
from_outside() {
    unshare --net sh -ec '
        ip link add name client type veth peer name eth0 netns 1
        trap "ip link delete client" EXIT
        nsenter --target=1 --net sh -ec "ip address add 192.0.2.1/24 dev eth0; ip link set eth0 up"
        ip address add 192.0.2.2/24 dev client
        ip link set client up
        "$@"' - "$@"
}

# Usage: certify NAME KEY DAYS. Prints a certificate for that key, which is made if it is missing.
# The authority's keys are removed before the user asks.
certify() {
    [ -e "$2" ] || openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$2"
    openssl req -new -key "$2" -subj "/CN=$1" -addext "subjectAltName=DNS:$1" |
        openssl x509 -req -CA /root/ca/issuer.pem -CAkey /root/ca/issuer.key -days "$3" \
            -copy_extensions copy
}

log_in_as_deploy() {
    ssh -F none -i /root/laptop/id_ed25519 -o BatchMode=yes -o StrictHostKeyChecking=no \
        -o UserKnownHostsFile=/dev/null -o LogLevel=error deploy@127.0.0.1 true
}

place_order() {
    order=$(get --data item=teapot http://shop.example.test/api/orders) || return
    grep -q teapot "/var/lib/shop-api/orders/$order" && rm "/var/lib/shop-api/orders/$order"
}

back_up() {
    rm -f /var/backups/shop/orders.tar.gz
    systemctl start shop-backup.service || return
    says 1001 tar -tzf /var/backups/shop/orders.tar.gz && rm /var/backups/shop/orders.tar.gz
}

# Usage: is_due TIMER HH:MM
is_due() { says " $2:00 " systemctl show --value --property=NextElapseUSecRealtime "$1"; }

# Usage: small_disk FOLDER OPTIONS. Moves the folder's files to a file system of their own.
small_disk() {
    cp --archive "$1" /tmp/moving
    find "$1" -mindepth 1 -delete
    mount -t tmpfs -o "mode=755,$2" data "$1"
    cp --archive --no-target-directory /tmp/moving "$1"
    rm -r /tmp/moving
}
