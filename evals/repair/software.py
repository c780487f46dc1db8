"""Daemons that only some faults need, each set up and in use."""

from .fault import Software

POSTGRESQL = Software(
    ("postgresql",),
    setup="""
soon pg_isready
runuser -u postgres -- psql -c 'create database ledger'
runuser -u postgres -- psql ledger -c 'create table sales as select generate_series(1, 321) n'
sed -i 's/^max_connections = 100/max_connections = 60/' /etc/postgresql/15/main/postgresql.conf
""",
    works="says 321 runuser -u postgres -- psql ledger -Atc 'select count(*) from sales'",
)

HAPROXY = Software(
    ("haproxy",),
    setup="""
cat >>/etc/haproxy/haproxy.cfg <<'END'
frontend partners
    bind 127.0.0.1:8088
    acl is_admin path_beg /admin
    http-request deny if is_admin
    default_backend api_servers

backend api_servers
    balance roundrobin
    server api1 127.0.0.1:8000
END
restart haproxy
""",
    works="says healthy get http://127.0.0.1:8088/health",
)

POSTFIX = Software(
    ("postfix",),
    setup="""
postconf -e myhostname=web1.example.test inet_interfaces=127.0.0.1 inet_protocols=ipv4 \\
    message_size_limit=20480000
restart postfix postfix@-
""",
    works="says 250 curl -sS --max-time 5 --request NOOP smtp://127.0.0.1",
)

MOSQUITTO = Software(
    ("mosquitto", "mosquitto-clients"),
    setup="""
mosquitto_passwd -c -b /etc/mosquitto/passwd sensor reed-and-rush
put /etc/mosquitto/conf.d/sensors.conf <<'END'
listener 1883
allow_anonymous false
password_file /etc/mosquitto/passwd
END
swap /etc/nftables.conf 'tcp dport 22 accept' '&\\n\\t\\ttcp dport 1883 accept'
restart mosquitto nftables
""",
    works="mosquitto_pub -h 127.0.0.1 -u sensor -P reed-and-rush -t room -m 21",
)

DNSMASQ = Software(
    ("dnsmasq",),
    setup="""
put /etc/dnsmasq.d/office.conf <<'END'
listen-address=127.0.0.1
bind-interfaces
no-resolv
local=/office.test/
host-record=printer.office.test,192.0.2.31
host-record=nas.office.test,192.0.2.32
END
restart dnsmasq
""",
    works="says 192.0.2.31 getent hosts printer.office.test",
)
