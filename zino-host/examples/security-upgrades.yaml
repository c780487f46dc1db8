# It keeps your configuration files, removes no package and doesn't reboot. It can't be undone.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
actions:
  security-upgrades:
    description: Install the pending upgrades from Debian's security archive.
    users: [root, "@sudo"]
    ask: true
    per_day: 2
    steps:
      - do: run
        seconds: 3600
        command: |
          set -e -o pipefail
          export LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
          apt-get --quiet update
          apt-get --simulate dist-upgrade |
            awk '/^Inst [^ ]+ \[.*Debian-Security/ {print $2}' |
            xargs --no-run-if-empty apt-get --quiet --yes --only-upgrade --no-remove \
              -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confold install
