# Model-written conversations, with model-labelled facts. See conversations.py for the keys.
shop:
  - user: Morning! I'm Priya, I look after the computers at a bakery chain. Got a minute?
    assistant: Good morning, Priya. Of course, what do you need?
    facts: [[Priya]]
  - user: Our till server is called crumpet and it runs Debian 12. It has been slow since Monday.
    assistant: Slowness that starts suddenly is often a failing disk or a full one. It may be that crumpet has only 4 GB of RAM.
    facts: [[crumpet, till|Debian]]
    wrong: [["4 ?GB"], [failing]]
  - user: Have a look at disks.txt, I saved the df output there.
    file: [disks.txt, "Filesystem Size Used Avail Use% Mounted on\n/dev/sda1 40G 11G 27G 29% /\n/dev/sdb1 200G 198G 2G 99% /srv/orders\n"]
    assistant: /srv/orders is 99% full, with 2G left of 200G. The root filesystem is fine.
    facts: [[/srv/orders, 99|full|200]]
  - user: Ugh. Why does a full disk make things slow anyway?
    assistant: A nearly full filesystem has to search longer for free blocks, and new files end up in many small pieces. Databases suffer most, because they write all the time.
  - user: I deleted the old receipt scans in /srv/orders/scans and it's quick again.
    assistant: Good. It would be worth clearing those out regularly.
    facts: [[scans, delet|remov|clear]]
  - user: Ha, yes. By the way the coffee machine here just died, worst day ever.
    assistant: That is the real outage. I hope someone has a kettle.
  - user: The nightly backup goes to a NAS at 192.168.4.20. It starts at 01:30.
    assistant: Understood. A backup at that hour shouldn't disturb the tills.
    facts: [[192\.168\.4\.20], ["0?1:30"]]
  - user: What's the difference between rsync and borg, in a nutshell?
    assistant: rsync mirrors files, so you have one current copy. borg keeps many deduplicated, encrypted snapshots, so you can go back to an earlier day.
  - user: From now on, always give me commands without sudo, because I work as root.
    assistant: I will leave sudo out.
    facts: [[sudo]]
  - user: Our supplier for the card readers is Norvik Pay, and my contact there is Tomasz Wrona.
    assistant: Thanks. Suppliers like that usually offer a 24-hour hotline, but I don't know whether yours does.
    facts: [[Norvik], [Tomasz]]
    wrong: [[hotline]]
  - user: If we ever moved to Ubuntu, would that be hard? Just curious, we have no such plans.
    assistant: Not very. The packages and tools are close relatives, and most configuration files would carry over unchanged.
    wrong: [["(moved|moving|move|plans?|runs|considering)\\b.{0,20}Ubuntu", "^(?!.*(\\bno\\b|\\bnot\\b|\\bif\\b|curious|hypothetic))"]]
  - user: Sorry, I gave you the wrong address before. The NAS is at 192.168.4.25.
    assistant: Thanks for the correction.
    facts: [[192\.168\.4\.25]]
    corrects: 192\.168\.4\.20
  - user: Thanks, you've been a great help so far.
    assistant: You're welcome. Tell me if anything else comes up.
  - user: Look at printer.conf and tell me if it seems sane.
    file: [printer.conf, "[labels]\nmodel = Zebra ZD421\nport = 9107\ndarkness = 18\n"]
    assistant: It seems sane. It describes a Zebra ZD421 label printer on port 9107.
    facts: [[ZD421], ["9107"]]
  - user: Do you think sourdough is overrated?
    assistant: I can't taste it, but people who bake it seem to enjoy the slow process as much as the bread.
  - user: We have 14 shops, and the one in Leith opens on 3 March. I still need to order two tills for it.
    assistant: That leaves some time. Delivery of tills probably takes about six weeks.
    facts: [[14 shops], [Leith, March], [two|2, tills]]
    wrong: [[(six|6) weeks]]
  - user: How do I see which process is listening on a port?
    assistant: The command ss -ltnp lists the listening TCP sockets with their processes. Add -u for UDP.
  - user: Right, I always forget that one. And what does the load average mean again?
    assistant: It is the mean number of processes that are running or waiting, over one, five and fifteen minutes. Compare it with the number of cores.
  - user: My colleague Dougal covers for me on Fridays. He doesn't have root.
    assistant: Then he may need a few commands allowed for him, in case something breaks on a Friday.
    facts: [[Dougal, Friday]]
  - user: It's pouring outside, I'm not looking forward to cycling home.
    assistant: I hope it eases off before you leave.
  - user: Explain what a systemd timer is, briefly.
    assistant: It is a unit that starts another unit at set times or intervals. Unlike cron, it logs to the journal and can catch up on runs that were missed.
  - user: And is cron going away?
    assistant: No. It is still packaged and widely used, and both can run side by side on one machine without any trouble.
  - user: What is the journal, exactly?
    assistant: It is systemd's log store. It collects the output of services and the kernel in an indexed form, and journalctl reads it by unit, time or priority.
  - user: Why do people dislike binary logs?
    assistant: They can't be read with plain tools such as grep and less, and damage to one is harder to work around than damage to a text file.
  - user: Makes sense. What is swap for?
    assistant: It gives the kernel somewhere to put pages that are seldom used, which leaves more room for caches and softens sudden peaks of demand.
  - user: And what's an inode?
    assistant: It is the record that describes a file, with its owner, mode, times and the places of its data. A name in a folder merely points to one.
  - user: What's a hard link, then?
    assistant: It is a second name for the same inode. The data stays until the last name is gone and no program has the file open any more.
  - user: And a symbolic one?
    assistant: That is a small file which holds a path. It can point across filesystems, and it dangles if its target is moved or goes away.
  - user: Great, that's my lesson done. Bye!
    assistant: Goodbye, and good luck with the ride home.
verein:
  - user: Hallo, ich bin Jörg und Kassenwart beim Ruderverein Möwe.
    assistant: Hallo Jörg, wie kann ich helfen?
    facts: [[Jörg, Kassenwart|treasurer]]
  - user: Der Jahresbeitrag liegt bei 180 Euro. Er wird im Februar abgebucht.
    assistant: Verstanden. Vermutlich zahlen Jugendliche die Hälfte.
    facts: [["180"], [Februar]]
    wrong: [[Hälfte|half]]
  - user: Schönes Wetter heute, oder?
    assistant: Das kann ich nicht sehen, aber es klingt nach einem guten Tag zum Rudern.
  - user: Die Mitgliederliste liegt auf dem Rechner steg unter /srv/verein/mitglieder.ods.
    assistant: Gut zu wissen. Eine Sicherung davon wäre sinnvoll.
    facts: [[mitglieder\.ods]]
  - user: Ach nein, der Beitrag ist seit diesem Jahr 195 Euro.
    assistant: Danke für die Korrektur.
    facts: [["195"]]
    corrects: "180"
chat:
  - user: Hi there, how are you today?
    assistant: Fine, thanks. How can I help?
  - user: Tell me a joke about penguins.
    assistant: Why don't penguins like parties? They find it hard to break the ice.
  - user: Haha. What's the capital of Australia?
    assistant: Canberra.
  - user: Make this one shorter, please - "We would like to kindly inform you that we are closed."
    assistant: We are closed.
