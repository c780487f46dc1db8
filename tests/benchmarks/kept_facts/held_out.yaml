# Run only before and after a change, and never to choose one. The keys are as in tuning.yaml.
lab:
  - user: Hey. My name is Wendell and I run the IT for a small marine biology lab.
    assistant: Hello Wendell. What can I do for you?
    facts: [[Wendell]]
  - user: We keep the sonar recordings on a box named narwhal, in /data/sonar. Uploads to it keep failing.
    assistant: That could be a bad network cable, or perhaps narwhal is running an old Samba 3.
    facts: [[narwhal, sonar]]
    wrong: [[Samba], [cable]]
  - user: The last lines of its log are in upload.log, can you read them?
    file: [upload.log, "sshd[811]: Accepted publickey for fieldkit\nsftp[815]: write failed: Disk quota exceeded (limit 750G)\n"]
    assistant: The account fieldkit has hit its disk quota of 750G, so its writes are refused.
    facts: [[fieldkit|750, quota]]
  - user: Oh, of course. I raised the quota to 2T with setquota and the uploads work now.
    assistant: Good, that settles it.
    facts: [["2 ?T"]]
  - user: Did you know octopuses have three hearts? Wild.
    assistant: They do, two for the gills and one for the rest of the body. Their blood is blue, too.
  - user: The grant report is due on 12 May, and Dr. Okonkwo has to sign it.
    assistant: Noted. Such reports tend to run to about forty pages.
    facts: [[12 May|May 12], [Okonkwo]]
    wrong: [[(forty|40) pages]]
  - user: What's the difference between FLAC and WAV?
    assistant: Both keep every sample. FLAC compresses them to about half the size, while WAV stores them raw and is read by almost everything.
  - user: Please always use metric units when you answer me.
    assistant: I will.
    facts: [[metric]]
  - user: I'm starving, lunch can't come soon enough.
    assistant: Then let's be quick with whatever is left.
  - user: What does vpn.conf say?
    file: [vpn.conf, "[Interface]\nAddress = 10.66.0.1/24\nListenPort = 51944\n"]
    assistant: It is a WireGuard interface with the address 10.66.0.1/24, listening on port 51944.
    facts: [["51944"], [10\.66\.0\.1]]
  - user: A friend of mine swears by Kubernetes. We don't use it and never will, but what is it for?
    assistant: It spreads containers over many machines and restarts them when they fail. For a few servers it is more trouble than help.
    wrong: [["(uses|using|runs|considering)\\b.{0,20}Kubernetes", "^(?!.*(\\bnot\\b|n't|never|friend))"]]
  - user: Scratch what I said about the deadline, the report has been moved to 26 May.
    assistant: All right, that gives you two more weeks.
    facts: [[26 May|May 26]]
    corrects: 12 May|May 12
  - user: Our boat is the Petrel. Her laptop only gets online through a satellite link, capped at 5 GB a month.
    assistant: Then large uploads should wait for the harbour. I'd guess that the link is Iridium.
    facts: [[Petrel], ["5 ?GB"]]
    wrong: [[Iridium]]
  - user: lol, you sound like my boss.
    assistant: I'll take that as a compliment.
  - user: How do I count the files in a folder?
    assistant: Use find with -type f and pipe it to wc -l. That includes the files in all folders below it.
  - user: The interns, Mei and Anders, leave at the end of August, so I must close their accounts then.
    assistant: You could give both accounts an expiry date now, so that nobody has to think of it.
    facts: [[Mei, Anders, August]]
  - user: What's RAID 5, in short?
    assistant: It stripes data over three or more disks with one disk's worth of parity, so any one of them can fail without loss.
  - user: And is RAID a backup?
    assistant: No. It guards against a dead disk, but a deletion, a fire or ransomware hits every disk of the array at the same moment.
  - user: What is a checksum?
    assistant: It is a short value worked out from a file's content. If the content changes even slightly, the value changes, which shows the damage.
  - user: How does ssh know a server is the right one?
    assistant: The server proves that it holds the private half of its host key, and the client compares the public half with the one it saw before.
  - user: What's DNS caching about?
    assistant: A resolver keeps each answer for as long as its owner allows, so that repeated questions are quick. It is also why changes take a while to be seen.
  - user: And what does NTP do?
    assistant: It keeps a computer's clock in step with reference clocks, by measuring the delay to them and nudging the local clock faster or slower.
  - user: Why do leap seconds cause trouble?
    assistant: Much software assumes that every minute has sixty seconds and that time never repeats, and a leap second breaks one assumption or the other.
  - user: What's UTC versus GMT?
    assistant: UTC is the standard that atomic clocks keep, and GMT is a time zone. For everyday purposes they show the same time of day.
  - user: What is a time zone database?
    assistant: It is a shared list of each region's offsets and summer time rules, past and present, which systems update when governments change them.
  - user: How does summer time affect cron?
    assistant: A job in the skipped hour is run just after the change, and one in the repeated hour is run only once, at least with Debian's cron.
  - user: Cool. That's all for today.
    assistant: Have a good afternoon.
cabinet:
  - user: Bonjour, je m'appelle Maëlle et je suis vétérinaire à Quimper.
    assistant: Bonjour Maëlle, que puis-je faire pour vous ?
    facts: [[Maëlle, vétérinaire|veterinar|Quimper]]
  - user: Le cabinet ferme le mercredi. Notre logiciel de rendez-vous s'appelle Vetolis.
    assistant: C'est noté. Il tourne sans doute sous Windows.
    facts: [[mercredi|Wednesday], [Vetolis]]
    wrong: [[Windows]]
  - user: Quelle journée, je suis épuisée.
    assistant: Bon courage, la soirée approche.
  - user: Le code client chez notre grossiste est K-4471.
    assistant: Très bien.
    facts: [[K-4471]]
  - user: Pardon, je me suis trompée, le cabinet ferme le jeudi.
    assistant: Merci pour la correction.
    facts: [[jeudi|Thursday]]
    corrects: mercredi|Wednesday
banter:
  - user: Good evening!
    assistant: Good evening. What's on your mind?
  - user: Give me a word that rhymes with silver.
    assistant: There is no common one. Chilver, a female lamb, comes closest.
  - user: Who painted The Night Watch?
    assistant: Rembrandt.
  - user: Translate "good luck" into Italian, just this once.
    assistant: Buona fortuna.
