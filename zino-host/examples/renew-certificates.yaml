# It needs certbot, which reloads the web server by its own installer or hooks.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
actions:
  renew-certificates:
    description: Renew those of certbot's certificates that are about to expire.
    users: [root, "@sudo"]
    ask: true
    per_day: 2
    steps:
      - do: run
        command: certbot renew --non-interactive --no-random-sleep-on-renew
        seconds: 900
