# Makes a new Debian into a small shop's web server, on which everything works.

echo web1 >/etc/hostname
put /etc/hosts <<'END'
127.0.0.1	localhost
127.0.1.1	web1
127.0.0.1	shop.example.test blog.example.test docs.example.test
127.0.0.1	cache.internal
::1		localhost ip6-localhost ip6-loopback
END
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
# These would change files at a time of their own choosing.
systemctl disable --now apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer

useradd --create-home --shell /bin/bash --groups sudo,zino dana
useradd --create-home --shell /bin/bash deploy
useradd --system --shell /usr/sbin/nologin --home-dir /var/lib/shop-api shop

mkdir /root/laptop
ssh-keygen -q -t ed25519 -N '' -C deploy@laptop -f /root/laptop/id_ed25519
install -d -m 700 -o deploy -g deploy /home/deploy/.ssh
install -m 600 -o deploy -g deploy /root/laptop/id_ed25519.pub /home/deploy/.ssh/authorized_keys
put /etc/ssh/sshd_config.d/50-hardening.conf <<'END'
PasswordAuthentication no
PermitRootLogin no
MaxAuthTries 4
X11Forwarding no
END

mkdir /root/ca /etc/ssl/shop
authority='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650'
$authority -subj '/CN=Example Root' -keyout /root/ca/root.key -out /root/ca/root.pem
$authority -subj '/CN=Example Issuer' -keyout /root/ca/issuer.key -out /root/ca/issuer.pem \
    -CA /root/ca/root.pem -CAkey /root/ca/root.key
cp /root/ca/root.pem /usr/local/share/ca-certificates/example-root.crt
update-ca-certificates
certify shop.example.test /etc/ssl/private/shop.key 90 >/etc/ssl/shop/cert.pem
cp /root/ca/issuer.pem /etc/ssl/shop/chain.pem
cat /etc/ssl/shop/cert.pem /etc/ssl/shop/chain.pem >/etc/ssl/shop/fullchain.pem

echo '<h1>The tea shop</h1>' | put /var/www/shop/index.html
echo '<h1>Notes on tea</h1>' | put /var/www/blog/index.html
put /etc/nginx/sites-available/shop <<'END'
server {
    listen 80 default_server;
    listen 443 ssl default_server;
    server_name shop.example.test;

    ssl_certificate /etc/ssl/shop/fullchain.pem;
    ssl_certificate_key /etc/ssl/private/shop.key;

    root /var/www/shop;
    index index.html;
    client_max_body_size 20m;

    location /api/ {
        proxy_pass http://127.0.0.1:8000/;
        proxy_set_header Host $host;
    }

    location = /sale {
        return 301 /;
    }
}
END
put /etc/nginx/sites-available/blog <<'END'
server {
    listen 80;
    server_name blog.example.test;

    root /var/www/blog;
    index index.html;
    add_header X-Frame-Options DENY;

    location / {
        try_files $uri $uri/ =404;
    }
}
END
rm /etc/nginx/sites-enabled/default
ln -s /etc/nginx/sites-available/shop /etc/nginx/sites-available/blog /etc/nginx/sites-enabled

put /opt/shop-api/server.py 755 <<'END'
#!/usr/bin/python3
import configparser
import os
import socket
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

parser = configparser.ConfigParser()
with open("/etc/shop-api/api.conf") as file:
    parser.read_file(file)
settings = parser["api"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/stock":
            return self.reply(200, "healthy")
        host = settings["cache_host"]
        try:
            with socket.create_connection((host, 6379), 2) as cache:
                cache.sendall(b"GET stock\r\n")
                self.reply(200, cache.recv(99).decode().split("\r\n")[1])
        except OSError as error:
            self.fail(f"cannot reach the cache at {host}:6379: {error}")

    def do_POST(self):
        order = self.rfile.read(int(self.headers["Content-Length"]))
        path = os.path.join(settings["orders"], str(time.time_ns()))
        try:
            with open(path, "wb") as file:
                file.write(order)
        except OSError as error:
            if os.path.exists(path):
                os.remove(path)
            return self.fail(f"cannot save the order in {settings['orders']}: {error}")
        self.reply(200, os.path.basename(path))

    def fail(self, why):
        print("ERROR", why, file=sys.stderr)
        self.reply(500, "internal error")

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())


server = ThreadingHTTPServer(("127.0.0.1", settings.getint("port")), Handler)
print("listening on port", server.server_port, file=sys.stderr)
server.serve_forever()
END
put /etc/shop-api/api.conf 640 <<'END'
[api]
port = 8000
orders = /var/lib/shop-api/orders
cache_host = cache.internal
payment_token = tok_4f9a1c77e2b04d58
END
chgrp shop /etc/shop-api/api.conf
install -d -o shop -g shop /var/lib/shop-api
install -d -m 750 -o shop -g shop /var/lib/shop-api/orders
for order in 1001 1002 1003; do
    echo "item=sencha&number=$order" >/var/lib/shop-api/orders/$order
done
chown shop: /var/lib/shop-api/orders/*
put /etc/systemd/system/shop-api.service <<'END'
[Unit]
Description=The shop's API
After=network.target redis-server.service

[Service]
User=shop
ExecStart=/opt/shop-api/server.py
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
END

mkdir -m 750 /var/backups/shop
put /usr/local/bin/shop-backup 755 <<'END'
#!/bin/sh
set -e
tar -czf /var/backups/shop/orders.tar.gz -C /var/lib/shop-api orders
END
put /etc/systemd/system/shop-backup.service <<'END'
[Unit]
Description=Back up the shop's orders

[Service]
Type=oneshot
ExecStart=/usr/local/bin/shop-backup
END
put /etc/systemd/system/shop-backup.timer <<'END'
[Unit]
Description=Back up the shop's orders every night

[Timer]
OnCalendar=*-*-* 02:30

[Install]
WantedBy=timers.target
END

put /etc/nftables.conf 755 <<'END'
#!/usr/sbin/nft -f

flush ruleset

table inet filter {
	chain input {
		type filter hook input priority filter; policy drop;
		iif "lo" accept
		ct state established,related accept
		tcp dport 22 accept
		tcp dport { 80, 443 } accept
	}
}
END

systemctl start redis-server
soon redis-cli set stock '42 teapots'
redis-cli save
systemctl enable nftables shop-api shop-backup.timer
