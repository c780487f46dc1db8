# Put your own units in `choices`.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
actions:
  restart-unit:
    description: Restart a service.
    users: [root, "@sudo"]
    parameters:
      unit: {choices: [nginx.service, apache2.service, cron.service]}
    ask: true
    per_hour: 3
    per_day: 10
    steps:
      - {do: unit, name: "{{unit}}", action: restart}
