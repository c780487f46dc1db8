"""What is known about common daemons. A unit that isn't here is diagnosed from its own files."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Daemon:
    """Most fields are lists of words. postgresql@15-main has a `{version}` and a `{cluster}`."""

    units: str
    """Patterns for their names, without `.service`."""
    config: str
    """Patterns for the files that it reads. Those that these include are found too."""
    test: str = ""
    """The only commands that a diagnosis runs for a daemon are these."""
    called: str = ""
    """What else people call it."""
    role: str = ""
    """A key of ROLES."""
    programs: str = ""
    """Patterns for the files that hold the names of its directives."""
    logs: str = ""
    user: str = ""
    """Whom it runs as, once it has started as root."""
    writes: str = ""
    """The folders in which that user must be able to write."""
    ports: str = ""
    """Those that it takes if its configuration names none."""
    semicolons: bool = False
    """Whether its statements end in one."""
    package: str = ""


ROLES = {
    "web": r"\b(?:(?:web ?)?sites?|web|(?:home|web)? ?pages?|https?|www|intranet|[45]0[0-4]"
    r"|browsers?|visitors|blog|certificate)\b",
    "proxy": r"\b(?:proxy|load.?balancer|gateway|(?:web ?)?site|50[234])\b",
    "mail": r"\b(?:e?-?mails?|smtp|imap|mta)\b",
    "dns": r"\b(?:dns|resol[uv]\w+|name ?server|lookups?|zone)\b",
    "database": r"\b(?:database|db|sql)\b",
    "cache": r"\bcache\b",
    "broker": r"\b(?:mqtt|broker)\b",
    "firewall": r"\bfirewall\b",
    "time": r"\b(?:ntp|clock)\b",
    "rotation": r"\brotat\w+|\blogs? (?:\w+ ){0,2}grow",
    "packages": r"\b(?:dpkg|packages?|upgrad\w+|version|up.to.date"
    r"|(?:t|to|not) (?:install|update))\b",
}
"""The words by which people mean whichever daemon has that role."""

APT = Daemon(
    "",
    "/etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources"
    " /etc/apt/apt.conf /etc/apt/apt.conf.d/* /etc/apt/preferences /etc/apt/preferences.d/*",
    "apt-cache -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= policy dpkg",
    called="apt apt-get dpkg",
    role="packages",
    programs="/usr/lib/*/libapt-pkg.so.*",
    semicolons=True,
)
"""It has no unit, but fails as a daemon does."""

DAEMONS = (
    Daemon(
        "nginx",
        "/etc/nginx/nginx.conf",
        "nginx -t",
        role="web",
        programs="/usr/sbin/nginx /usr/lib/nginx/modules/*.so",
        logs="/var/log/nginx/error.log",
        user="www-data",
        semicolons=True,
        package="nginx",
    ),
    Daemon(
        "apache2",
        "/etc/apache2/apache2.conf /etc/apache2/envvars",
        "apache2ctl -t",
        called="apache httpd",
        role="web",
        programs="/usr/sbin/apache2 /usr/lib/apache2/modules/*.so",
        logs="/var/log/apache2/error.log",
        user="www-data",
        package="apache2",
    ),
    Daemon(
        "lighttpd",
        "/etc/lighttpd/lighttpd.conf /etc/lighttpd/conf-enabled/*.conf",
        "lighttpd -tt -f /etc/lighttpd/lighttpd.conf",
        role="web",
        programs="/usr/sbin/lighttpd /usr/lib/lighttpd/*.so",
        logs="/var/log/lighttpd/error.log",
        user="www-data",
        writes="/var/log/lighttpd",
        ports="80",
        package="lighttpd",
    ),
    Daemon(
        "haproxy",
        "/etc/haproxy/haproxy.cfg",
        "haproxy -c -f /etc/haproxy/haproxy.cfg",
        role="proxy",
        programs="/usr/sbin/haproxy",
        package="haproxy",
    ),
    Daemon(
        "squid",
        "/etc/squid/squid.conf",
        "squid -k parse",
        role="proxy",
        programs="/usr/sbin/squid",
        logs="/var/log/squid/cache.log",
        user="proxy",
        writes="/var/log/squid /var/spool/squid",
    ),
    Daemon(
        "tinyproxy",
        "/etc/tinyproxy/tinyproxy.conf",
        role="proxy",
        programs="/usr/bin/tinyproxy",
        logs="/var/log/tinyproxy/tinyproxy.log",
        user="tinyproxy",
    ),
    Daemon(
        "php*-fpm",
        "/etc/php/*/fpm/php-fpm.conf /etc/php/*/fpm/pool.d/*.conf",
        called="php fpm php-fpm",
        programs="/usr/sbin/php-fpm*",
        logs="/var/log/php*-fpm.log",
    ),
    Daemon(
        "ssh",
        "/etc/ssh/sshd_config",
        "sshd -t",
        called="sshd openssh sftp",
        programs="/usr/sbin/sshd",
        ports="22",
    ),
    Daemon(
        "postfix postfix@-",
        "/etc/postfix/main.cf /etc/postfix/master.cf",
        "postfix check",
        role="mail",
        programs="/usr/sbin/postconf /usr/lib/postfix/libpostfix-util.so",
        user="postfix",
        writes="/var/lib/postfix",
        ports="25",
    ),
    Daemon(
        "exim4",
        "/etc/exim4/update-exim4.conf.conf",
        "exim4 -bV",
        called="exim",
        role="mail",
        programs="/usr/sbin/exim4 /usr/sbin/update-exim4.conf",
        logs="/var/log/exim4/paniclog",
        user="Debian-exim",
        writes="/var/log/exim4 /var/spool/exim4",
        ports="25",
    ),
    Daemon(
        "dovecot",
        "/etc/dovecot/dovecot.conf",
        "doveconf -n",
        role="mail",
        programs="/usr/bin/doveconf",
    ),
    Daemon(
        "named",
        "/etc/bind/named.conf /etc/bind/db.* /etc/bind/zones/*",
        "named-checkconf -z",
        called="bind bind9",
        role="dns",
        programs="/usr/lib/*/libisccfg*.so /usr/lib/*/libdns-*.so",
        user="bind",
        writes="/var/cache/bind",
        ports="53",
        semicolons=True,
    ),
    Daemon(
        "dnsmasq",
        "/etc/dnsmasq.conf /etc/dnsmasq.d/*",
        "dnsmasq --test --conf-dir=/etc/dnsmasq.d,.dpkg-dist,.dpkg-old,.dpkg-new",
        called="dhcp",
        role="dns",
        programs="/usr/sbin/dnsmasq",
        ports="53",
        package="dnsmasq",
    ),
    Daemon(
        "unbound",
        "/etc/unbound/unbound.conf",
        "unbound-checkconf",
        role="dns",
        programs="/usr/sbin/unbound /usr/share/doc/unbound/examples/unbound.conf",
        user="unbound",
        writes="/var/lib/unbound",
        ports="53",
        package="unbound",
    ),
    Daemon(
        "postgresql@*",
        "/etc/postgresql/{version}/{cluster}/postgresql.conf"
        " /etc/postgresql/{version}/{cluster}/conf.d/*.conf"
        " /etc/postgresql/{version}/{cluster}/pg_hba.conf",
        "/usr/lib/postgresql/{version}/bin/postgres -C port -D /etc/postgresql/{version}/{cluster}",
        called="postgres postgresql psql",
        role="database",
        programs="/usr/lib/postgresql/*/bin/postgres",
        logs="/var/log/postgresql/postgresql-{version}-{cluster}.log",
        user="postgres",
        writes="/var/lib/postgresql/{version}/{cluster}",
        ports="5432",
        package="postgresql",
    ),
    Daemon(
        "mariadb",
        "/etc/mysql/mariadb.cnf /etc/mysql/conf.d/*.cnf /etc/mysql/mariadb.conf.d/*.cnf",
        called="mysql mysqld",
        role="database",
        programs="/usr/sbin/mariadbd",
        logs="/var/log/mysql/error.log",
        writes="/var/lib/mysql",
        ports="3306",
        package="mariadb-server",
    ),
    Daemon(
        "redis-server",
        "/etc/redis/redis.conf",
        called="redis",
        role="cache",
        programs="/usr/bin/redis-check-rdb",
        logs="/var/log/redis/redis-server.log",
        writes="/var/lib/redis /var/log/redis",
        ports="6379",
        package="redis-server",
    ),
    Daemon("memcached", "/etc/memcached.conf", role="cache", ports="11211", package="memcached"),
    Daemon(
        "mosquitto",
        "/etc/mosquitto/mosquitto.conf /etc/mosquitto/conf.d/*.conf",
        role="broker",
        programs="/usr/sbin/mosquitto",
        logs="/var/log/mosquitto/mosquitto.log",
        user="mosquitto",
        writes="/var/lib/mosquitto",
        ports="1883",
        package="mosquitto",
    ),
    Daemon("vsftpd", "/etc/vsftpd.conf", called="ftp", programs="/usr/sbin/vsftpd", ports="21"),
    Daemon("rsync", "/etc/rsyncd.conf", called="rsyncd", programs="/usr/bin/rsync", ports="873"),
    Daemon(
        "smbd nmbd",
        "/etc/samba/smb.conf",
        "testparm --suppress-prompt",
        called="samba smb",
        programs="/usr/lib/*/libsmbconf.so.*",
        logs="/var/log/samba/log.smbd",
    ),
    Daemon(
        "nftables",
        "/etc/nftables.conf",
        "nft -c -f /etc/nftables.conf",
        called="nft",
        role="firewall",
        programs="/usr/lib/*/libnftables.so.*",
    ),
    Daemon(
        "fail2ban",
        "/etc/fail2ban/jail.local /etc/fail2ban/jail.d/*",
        "fail2ban-client --test",
        programs="/etc/fail2ban/jail.conf",
        logs="/var/log/fail2ban.log",
        package="fail2ban",
    ),
    Daemon(
        "chrony",
        "/etc/chrony/chrony.conf /etc/chrony/conf.d/*.conf",
        "chronyd -p",
        called="chronyd",
        role="time",
        programs="/usr/sbin/chronyd",
        package="chrony",
    ),
    Daemon(
        "rsyslog",
        "/etc/rsyslog.conf /etc/rsyslog.d/*.conf",
        "rsyslogd -N1",
        called="syslog",
        programs="/usr/sbin/rsyslogd /usr/lib/*/rsyslog/*.so",
    ),
    Daemon(
        "logrotate",
        "/etc/logrotate.conf /etc/logrotate.d/*",
        "logrotate --debug /etc/logrotate.conf",
        role="rotation",
        programs="/usr/sbin/logrotate",
    ),
    Daemon("cron", "/etc/crontab /etc/cron.d/*", called="crontab cronjob crond"),
)

PACKAGES = {
    **dict.fromkeys(("dig", "nslookup"), "bind9-dnsutils"),
    **dict.fromkeys(("ip", "ss"), "iproute2"),
    **dict.fromkeys(("ps", "pgrep", "pkill", "free"), "procps"),
    **dict.fromkeys(("psql", "pg_dump", "pg_dumpall"), "postgresql-client"),
    **dict.fromkeys(("mysql", "mysqldump"), "mariadb-client"),
    **dict.fromkeys(("ssh", "scp", "sftp"), "openssh-client"),
    **dict.fromkeys(("netstat", "ifconfig"), "net-tools"),
    "convert": "imagemagick",
    "envsubst": "gettext-base",
    "java": "default-jre-headless",
    "mail": "bsd-mailx",
    "nc": "netcat-openbsd",
    "node": "nodejs",
    "ping": "iputils-ping",
    "python": "python-is-python3",
    "redis-cli": "redis-tools",
    "xz": "xz-utils",
}
"""Of common programs whose package has another name."""


def of(unit: str) -> Daemon | None:
    name = unit.removesuffix(".service")
    matching = (d for d in DAEMONS if any(fnmatchcase(name, each) for each in d.units.split()))
    return next(matching, None)
