# The tools as a small model is shown them. docs/small-models.md explains the keys.
# Those that are `core` are in every prompt. Of the others, a message gets three: those for its
# intent, then those in which most cues are found, and of equals the first.

python:
  tool: python
  core: true
  description: Run Python 3 code and get what it prints. Use it for every calculation, and to analyse files.
  arguments: {code: ""}
  examples:
    - message: What is 317 times 53?
      arguments: {code: print(317 * 53)}
      result: "16801"
      answer: 317 times 53 is 16801.
bash:
  tool: bash
  core: true
  description: Run a shell command, such as ls, grep or a script.
  arguments: {command: ""}
read_file:
  tool: read
  core: true
  description: Read a short text file.
  arguments: {path: ""}
write_file:
  tool: write
  core: true
  description: Save text in a file.
  arguments: {path: "", content: ""}
edit_file:
  tool: edit
  core: true
  description: Replace a line of a file.
  arguments: {path: "", old: the line as it is, new: the corrected line}

# Long logs
count_lines:
  tool: grep
  for_logs: true
  fixed: {summary: count, ignore_case: true}
  description: Find and count the lines of a file that contain a word.
  arguments: {path: "", pattern: the word or number}
most_frequent:
  tool: grep
  for_logs: true
  fixed: {summary: values, pattern: ., ignore_case: true}
  description: Get the most frequent values in a log, such as addresses, users, pages or codes.
  arguments: {path: "", "pattern?": only in lines that contain this word}

# The host
system_info:
  tool: host_status
  intent: machine
  fixed: {show: system}
  description: Get this machine's host name, OS, kernel, CPU cores, uptime, time, user and home folder.
  cues:
    - '\b(host ?name|kernel|uptime|cpus?|cores|processors?|architecture|time ?zone|user ?name|who ?am ?i)\b'
    - '\b(os|operating system|distro|distribution|debian|ubuntu|linux|been (up|running|on)|last (re)?boot|logged in|home (folder|dir))'
    - '\b(this|the|my) (machine|server|box|host|computer)(.s)? (is )?(called|named?)\b|\bname of (this|the|my) (machine|server|box|host|computer)'
package_version:
  tool: packages
  intent: machine
  description: Check whether a package is installed on this machine, and get its version.
  arguments: {name: "the package, such as curl"}
  cues: ['\b((?<!kernel )version|installed|packages?)\b|\b(do|have) (i|we) (have|got)\b.{0,30}\b(on|here)\b']
disk_space:
  tool: host_status
  intent: machine
  fixed: {show: disks}
  description: Get the free and used space of this machine's disks.
  cues: ['\b(disks?|drives?|storage|space|(much|enough|out of) room|partitions?|file ?systems?)\b']
memory_usage:
  tool: host_status
  intent: machine
  fixed: {show: memory}
  description: Get this machine's total, used and free RAM, its swap and its load.
  cues: ['\b(ram|memory|swap(?! \w+ (for|with|and))|load)\b']
largest_files:
  tool: disk_use
  intent: machine
  description: Find the largest folders and files on this machine.
  arguments: {"path?": the folder to search}
  cues:
    - '\b(eat|fill|hog|tak|us)\w*( up)?\b.{0,30}\b(disk|drive|storage|space)\b'
    - '\b(biggest|largest|big|large|huge) (\w+ )?(files?|folders?|director)|\bhow (big|large) is /'
listening_ports:
  tool: host_status
  intent: machine
  fixed: {show: ports}
  description: List the open ports of this machine, and the program that listens on each.
  cues: ['\b(ports?|listen\w*)\b']
running_processes:
  tool: host_status
  intent: machine
  fixed: {show: processes}
  description: List the processes that use most CPU and memory on this machine.
  cues: ['\b(process(es)?|pid|slow|sluggish|busy)\b|\b(eat|hog|us)\w* .{0,20}\b(cpu|ram|memory)\b']
service_status:
  tool: unit_status
  intent: machine
  description: Get the state of a service on this machine, or without a unit list the failed ones.
  arguments: {"unit?": such as ssh}
  cues: ['\b(services?|daemons?|systemd)\b|\bis \S+ (running|up|down|failing|active|enabled)\b']
system_log:
  tool: journal
  intent: machine
  fixed: {lines: 20}
  description: Get the newest lines of this machine's system log.
  arguments: {"unit?": such as ssh, "priority?": "", "since?": such as 2 hours ago}
  cues: ['\b(journal|syslog|(the|system|server|my) logs)\b|\bwhy (is|did|does|won.t) [\w-]+ (fail|crash|stop|start|not)']
pending_upgrades:
  tool: host_status
  intent: machine
  fixed: {show: upgrades}
  description: List the package upgrades that are waiting on this machine.
  cues: ['\b(upgrades|updates|up[ -]to[ -]date|outdated|patches)\b']
certificates:
  tool: host_status
  intent: machine
  fixed: {show: certificates}
  description: List this machine's TLS certificates, when they expire and whether their keys match.
  cues: ['\b(cert(ificate)?s?|tls|ssl)\b']
mounts:
  tool: host_status
  intent: machine
  fixed: {show: mounts}
  description: List the file systems that are mounted on this machine.
  cues: ['\bmount']
host_read:
  tool: host_read
  intent: machine
  fixed: {lines: 60}
  description: Read a file or list a folder of this machine, such as in /etc or /var/log.
  arguments: {path: "", "pattern?": only lines that match}
  cues: ['(?<![\w/])/(etc|var|usr|lib|opt|srv|run|boot|proc|sys)\b']
file_permissions:
  tool: host_read
  intent: machine
  fixed: {permissions: true}
  description: Get the owner and mode of a path on this machine, and of each folder above it.
  arguments: {path: ""}
  cues: ['\b(permissions?|forbidden|access denied|owner(ship)?|owned|who owns|immutable|acls?)\b']
timers:
  tool: host_status
  intent: machine
  fixed: {show: timers}
  description: List this machine's systemd timers, when they ran and will run, and their results.
  arguments: {"name?": a part of the timer's name}
  cues: ['\.timer\b|\btimers\b|\b(the|systemd) (\S+ )?timer\b|\b(last|next) (run|ran)\b']
package_problems:
  tool: packages
  intent: machine
  fixed: {show: problems}
  description: List this machine's broken, held and pinned packages.
  cues: ['\b(apt(-get)?|dpkg|held|on hold|kept back|pinned|half-(configured|installed)|unmet|broken packages?)\b']
package_changes:
  tool: packages
  intent: machine
  fixed: {show: changes}
  description: List the files of a package that are changed or missing on this machine.
  arguments: {name: the package}
  cues: ['(?s)\A(?=.*\bpackage)(?=.*\b(missing|changed|modified|altered|deleted|corrupt\w*)\b)']
package_of_file:
  tool: packages
  intent: machine
  description: Find the package that a file of this machine belongs to.
  arguments: {file: the whole path}
  cues: ['\b(which|what) package\b.*/']
network:
  tool: host_status
  intent: machine
  fixed: {show: network}
  description: Get this machine's IP addresses, routes and name servers.
  cues: ['\b(ip address(es)?|my ip|network(ing)?|routes?|routing|gateway|interfaces?|unreachable)\b']
resolve_name:
  tool: host_status
  intent: machine
  fixed: {show: dns}
  description: Find what a host name resolves to on this machine, and from where.
  arguments: {name: the host name}
  cues: ['\b(dns|resolv\w*|name (resolution|servers?)|nameservers?|unknown host)\b']
firewall:
  tool: host_status
  intent: machine
  fixed: {show: firewall}
  description: List this machine's firewall rules.
  cues: ['\b(firewall\w*|ufw|iptables|nft(ables)?)\b|\bport\b.{0,30}\bblocked\b']
inodes:
  tool: host_status
  intent: machine
  fixed: {show: inodes}
  description: Get this machine's free inodes, and the folders that hold most files.
  arguments: {"name?": the folder to search}
  cues: ['\b(inodes?|no space left|most files)\b']
raid:
  tool: host_status
  intent: machine
  fixed: {show: raid}
  description: Get the health of this machine's RAID arrays.
  cues: ['\b(raid\d*|mdadm|mdstat|md\d+|zfs|zpool)\b']
containers:
  tool: host_status
  intent: machine
  fixed: {show: containers}
  description: List this machine's containers, or with a name get the log of one.
  arguments: {"name?": the container}
  cues: ['\b(containers?|docker|podman|machinectl|nspawn)\b']
host_run:
  tool: host_run
  intent: administer
  description: Run a command on the real machine, if the user approves. Use sudo for root.
  arguments: {command: ""}
  cues: ['\b(re(start|boot|load)|(un)?install|upgrade|enable|disable|kill|sudo|systemctl|apt)\b']
host_edit:
  tool: host_edit
  description: Replace text in a file of the real machine, if the user approves.
  arguments: {path: "", old: the exact text to replace, new: "", "check?": a command, "reload?": a command}
  cues: ['(?s)(?=.*\b(fix|mend|change|edit|set|add)\b).*(/etc/|\b(nginx|apache2?|sshd?|postfix)\b)']

# Memory
remember:
  tool: memory_save
  intent: remember
  description: Save a fact for later conversations.
  arguments: {text: "the fact, as a whole sentence"}
  cues: ['\b(remember|memori[sz]e|in mind|(don.t|not) forget|make a note|note (that|down)|jot|so you know|fyi|the record|store (the fact|this|that)|for (later|next time|(the )?future))']
search_memory:
  tool: memory_search
  intent: recall
  fixed: {own: true}
  description: Search earlier conversations, saved facts and documents.
  arguments: {query: ""}
  cues:
    - '\b(recall|you remember|(i|we) (told|said|mentioned|discussed|talked)|did (i|we) (say|tell)|last time|my (notes|documents))'
search_manual:
  tool: memory_search
  description: Search ZINO's manual.
  arguments: {query: ""}
  cues: ['\bzino']
keep_rule:
  tool: rule
  intent: remember
  description: Save a rule for how you should always answer.
  arguments: {text: ""}
  cues: ['\b(from now on|in (the )?future|always (answer|reply|use|write)|never (answer|reply|use|write))']
forget:
  tool: memory_forget
  description: Erase an exact text from all memories, for good.
  arguments: {text: "the secret value or name itself, copied exactly"}
  cues: ['(?<!n.t )(?<!not )(?<!me )(?<!i )\b(forget|erase)\b']
memory_delete: {tool: memory_delete, cues: ['\b(delete|remove)\b.{0,30}\bmemor']}
note: {tool: note, cues: ['\bproject notes?\b']}

# Jobs
schedule_repeating:
  tool: job
  intent: schedule
  fixed: {action: add}
  description: Schedule a task or reminder that repeats at a time of day.
  arguments:
    name: one word
    message: what to do each time
    time: such as 7:15 am or 6:30 pm
    days: such as every day, weekdays, monday and thursday, or 15th
  cues:
    - '\b(every|each) (\w+ ){0,2}(\w*days?|morning|afternoon|evening|night|week(end)?s?|months?)\b'
    - '\b(dai|night|week|month)ly\b.*\b(remind|job|schedule|at \d)|\b(week|mon|tues|wednes|thurs|fri|satur|sun)days\b|\b(at|on) weekends\b'
schedule_after:
  tool: job
  intent: schedule
  fixed: {action: add}
  description: Schedule a task or reminder once, after a delay.
  arguments: {name: one word, message: what to do then, after: such as 20m or 6h}
  cues: ['(?s)\A(?=.*\b((in|after) (\S+ ){1,4}(minute|min|hour|day|week)s?|from now(?! on))\b).*\b(remind|schedule|\w+ me\b|alarm|timer)']
schedule_once:
  tool: job
  intent: schedule
  fixed: {action: add}
  description: Schedule a task or reminder for one moment.
  arguments: {name: one word, message: what to do then, day: "today, tomorrow, a weekday or YYYY-MM-DD", time: such as 7:15 am or 6:30 pm}
  cues: ['(?s)\A(?!.*\b(every|each|hourly|daily|nightly|weekly|monthly|\w+days|from now|(in|after) (\S+ ){1,4}(minute|min|hour)s?)\b)(?=.*\b(at \d|noon|midnight|tomorrow|tonight|\w+day|\d ?[ap]m|\d:\d\d)).*\b(remind|schedule|alarm|heads.up|(ping|nudge|wake|let|bug|tell) me)']
schedule_every:
  tool: job
  intent: schedule
  fixed: {action: add}
  description: Schedule a task or reminder that repeats at an interval.
  arguments: {name: one word, message: what to do each time, every: such as 20m or 6h}
  cues: ['\b(every|each) (\S+ ){0,2}(hours?|minutes?|mins?)\b|\bhourly\b|\bevery \d+ (day|week)']
list_jobs:
  tool: job
  intent: jobs
  fixed: {action: list}
  description: List the scheduled tasks and reminders.
  cues: ['(?<!\ba )(?<!daily )(?<!weekly )\b(jobs?|reminders?|scheduled)\b|\bstop reminding']
remove_job:
  tool: job
  intent: cancel
  fixed: {action: remove}
  description: Remove a scheduled task or reminder.
  arguments: {name: ""}
  cues: ['(?s)\A(?=.*\b(cancel|remove|delete|stop|drop|kill|scrap|rid|off|no longer|any ?more)\b).*\b(job|reminder|reminding|schedule)']

# Repairs and new units
diagnose:
  tool: unit_status
  description: Find out why something on this machine doesn't work, and get plans that would mend it.
  arguments: {problem: the user's words}
  cues: ['\bdiagnose\b']
apply_plan:
  tool: host_plan
  builds: suggested
  description: Apply a plan that the diagnosis suggests. The user is asked first.
  arguments: {plan: "its letter, such as A", "text?": "what fills its blank, if it has one"}
  cues:
    - '(?s)\A(?=.*\b(fix|repair|mend|down|broken|fail\w*|crash\w*|\w+n.t)\b).*\b(server|service|(web)?site|nginx|apache2?|sshd?|apt|backup|timer|database)'
create_service:
  tool: host_plan
  builds: service
  description: Run a program as a systemd service that starts at boot, if the user approves.
  arguments: {name: "", command: with its full path, user: "who runs it, or root"}
  cues: ['\b(as|into) an? (\w+ )?(service|daemon)\b', '/\w.*\bat boot\b']
create_timer:
  tool: host_plan
  builds: timer
  description: Run a program of this machine on a schedule, by a systemd timer, if the user approves.
  arguments:
    name: ""
    command: with its full path
    user: who runs it, or root
    time: such as 2:30 am, or every 15 minutes
    days: such as every day, weekdays or monday
  cues: ['\bsystemd timer\b', '(?s)\A(?=.*(?<!\S)/(opt|usr|srv)/).*\b(every|each|daily|nightly|hourly|weekly)\b']

# The rest
fetch:
  tool: fetch
  description: Get a web page as text.
  arguments: {url: ""}
  cues: ['https?://|\bwww\.']
web_search:
  tool: search
  description: Search the web.
  arguments: {query: ""}
  cues: ['\b(web|online|internet|google|news|latest|weather|look up|search for)\b']
send_mail:
  tool: mail
  description: Send an e-mail.
  arguments: {to: "", subject: "", text: ""}
  cues: ['\b(e-?)?mail\b|\w@\w+\.\w']
grep:
  tool: grep
  description: Find the lines that match a pattern, in all files.
  arguments: {pattern: "", "path?": ""}
  cues: ['\b(which|what) files?\b|\bwhere is\b.{0,40}\b(defined|used|set)\b']
glob:
  tool: glob
  description: Find files by name.
  arguments: {pattern: such as **/*.py}
  cues: ['\b(find|list) (\w+ ){0,3}files\b']
node:
  tool: node
  description: Run JavaScript.
  arguments: {code: ""}
  cues: ['\b(javascript|node(\.?js)?)\b']
shell: {tool: shell, cues: ['\b(in the background|keep (it )?running|interactive)\b']}
ask_user: {tool: ask_user, cues: ['\bask me\b']}
describe_tool: {tool: describe_tool}
skill: {tool: skill, cues: ['\bskills?\b']}
find_skill: {tool: find_skill, cues: ['\bskills?\b']}
delegate: {tool: delegate, cues: ['\b(delegate|sub-?agents?)\b']}
teammate: {tool: teammate, cues: ['\bteammates?\b']}
message: {tool: message, cues: ['\bteammates?\b']}
tasks: {tool: tasks, cues: ['\bteammates?\b']}
