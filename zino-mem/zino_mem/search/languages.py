"""What search knows of each language beside its stemmer: the words that name no subject.

They also tell which languages a text is in, where its script doesn't.
"""
# ruff: noqa: RUF001

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    """That of its Snowball stemmer, which an older library may lack."""
    script: str
    """The first word of its letters' names in Unicode."""
    stop: str
    """Grammar and courtesies."""
    weak: str = ""
    """These count towards a score, but are in too many requests to make a memory relevant."""
    letters: str = ""
    """Those that few other languages have."""
    by_front: bool = False
    """Whether a word's forms often get different stems, so that its first letters count too."""


ENGLISH = Language(
    "porter",
    "LATIN",
    """a about above after again against all also am an and any are aren as at be because been
    before being below between both but by can cannot could couldn d did didn do does doesn doing
    don done down during each ever few for from further had hadn has hasn have haven having he her
    here hers herself him himself his how i if in into is isn it its itself just ll m many may me
    might more most much must my myself no nor not now of off on once only or other our ours
    ourselves out over own re s same shall she should shouldn so some such t than that the their
    theirs them themselves then there these they this those through to too under until up us ve very
    was wasn we were weren what when where which while who whom whose why will with would wouldn you
    your yours yourself bye cheers goodbye hello hey hi hmm oh ok okay please sorry thank thanks thx
    yeah yep yes nope""",
    """afternoon answer anything ask asked awesome call called continue cool day earlier evening
    explain fine get give go going good got great help know let like lot make mention mentioned
    morning need nice night one perfect really recall remember remind right said say see show
    something sounds sure talk talked tell thing things think today told try use want way well""",
)

ALSO_ENGLISH = """ai al alt ben bin bir care come con dan das de del den der des di die dig din door
dos du ed el era eu ex fel hai ham han har hat hay ho io jag jest la lei lo man meg men met mig min
mina mit mod nada net nie om op os ou pa per plus pro sem sen sig sin son ta tak ten ti till ton tu
um var vi war ya"""
"""Words, names and abbreviations that turn up in English. Alone they point to no language."""

OTHERS = (
    Language(
        "german",
        "LATIN",
        """aber alle alles als also am an auch auf aus bei beim bin bis bist da damit dann das dass
        dein deine dem den denn der des dich die diese diesem diesen dieser dieses dir doch dort du
        durch ein eine einem einen einer eines er es euch für gegen habe haben hast hat hatte hier
        ich ihm ihn ihnen ihr ihre im in ins ist ja jede jeden jeder kann kannst kein keine können
        man mein meine meinem meinen meiner meines mich mir mit muss müssen nach nein nicht noch nur
        ob oder ohne schon sehr sein seine sich sie sind so soll über um und uns unser unsere vom
        von vor wann war waren warum was weil welche welchem welchen welcher welches wem wen wenn
        wer werden wie wieder will wir wird wo woher wohin wurde wurden zu zum zur bitte danke hallo
        tschüss""",
        """brauche einmal erinnere erinnerst erkläre etwas geht gesagt gibt gut gute guten heißt
        helfen heute immer machen macht mal möchte morgen sag sage sagen tag weiß weißt zeig
        zeige""",
        "ßäöü",
    ),
    Language(
        "french",
        "LATIN",
        """a à ai as au aussi aux avec avez avoir avons c ça ce cela ces cet cette chaque chez
        combien comme comment d dans de des dois doit donc du elle elles en es est et étaient était
        été être faut il ils j je l la le les leur leurs lui m ma mais me mes moi mon n ne non nos
        notre nous on ont ou où oui par pas peut peux plus pour pourquoi pouvez qu quand que quel
        quelle quelles quels qui quoi s sa se ses si son sont suis sur t ta te tes toi ton tous tout
        toute très tu un une vos votre vous y bonjour bonsoir merci salut plaît""",
        """aide aider appelle aujourd bien bon bonne chose dire dis dit explique faire fais fait hui
        jour montre quelque rappelle sais souviens trouve va veux voudrais""",
        "éèêàçœùâîô",
    ),
    Language(
        "spanish",
        "LATIN",
        """a al algo aquí cada cómo con cuál cuáles cuándo cuánta cuántas cuánto cuántos de debo del
        desde dónde el ella ellos en entre era eres es esa ese eso está están estás este esto estoy
        fue ha han has hasta hay he la las le les lo los más me mi mis muy nada no nos nuestra
        nuestro o para pero por porque puede puedes puedo qué quién se ser si sin sobre son soy su
        sus también te tenemos tengo tiene tienes todo todos tu tus un una unas unos usted y ya yo
        adiós favor gracias hola""",
        """ayuda ayudar ayudarme bien buenas bueno buenos cosa decir día días dije dime explica hace
        hacemos hacen hacer hoy llama muestra necesito quiero recuerdas sabes tal""",
        "ñáíóúé",
    ),
    Language(
        "italian",
        "LATIN",
        """a abbiamo ai al alla alle anche c che chi ci come con cosa d da dal dalla dei del dell
        della delle devo di dove e ed era gli ha hai hanno ho i il in io l la le lei lo lui ma me mi
        mia mie miei mio molto ne nei nel nella noi non nostro o ogni per perché più posso puoi qual
        quale quali quando quanto quella quello questa questo se sei si sono su sua sul sulla suo ti
        tra tu tua tuo tutto un una uno buongiorno ciao grazie prego""",
        "aiutare aiuto bene buono chiama detto dimmi dire fa fare giorno oggi ricordi sai vorrei",
        "àèìòù",
    ),
    Language(
        "portuguese",
        "LATIN",
        """a ao aos as cada com como da das de do dos e ela ele eles em era essa esse está estão
        este estou eu foi há isso isto já mais mas me meu meus minha minhas muito na não nas no nos
        nossa nosso o onde os ou para pela pelo pode por porque posso quais qual quando quanto que
        quem são se sem ser seu sim sua também tem tenho tudo um uma você favor obrigada obrigado
        oi olá""",
        "ajuda ajudar bem boa bom chama coisa dia diga disse dizer faz fazer hoje lembra quero",
        "ãõçáêéíóú",
    ),
    Language(
        "dutch",
        "LATIN",
        """aan al als ben bij daar dan dat de deze die dit door een elke en er geen haar had heb
        hebben heeft het hier hij hoe hoeveel hun ik in is ja je jij jouw kan kun maar me met mij
        mijn moet naar nee niet nog of om ons onze ook op over te tot u uit van voor waar waarom
        wanneer was wat we wel welk welke werd wie wij wordt ze zij zijn alsjeblieft bedankt dank
        hoi""",
        "dag doen gaat goed heet helpen iets maken vandaag vertel weet wil zeg",
    ),
    Language(
        "swedish",
        "LATIN",
        """är att av de dem den det dig din där du efter en ett från för ha hade han har hon hur här
        i inte ja jag kan man med men mig min mina mitt nej när och om på sig sin ska som så till
        under upp ut vad var varför varje vem vi vilka vilken vilket vår hej tack""",
        "berätta bra dag göra heter hjälpa idag kommer något vet vill",
        "åäö",
    ),
    Language(
        "danish",
        "LATIN",
        """af at de dem den der det dig din du efter en er et for fra han har hun hvad hvem hver
        hvilke hvilken hvor hvordan hvorfor hvornår i ikke ja jeg kan med men mig min mine mit nej
        og om på sig skal som så til ud var vi vores hej tak""",
        "dag fortæl god godt gøre hedder hjælpe noget ved vil",
        "æøå",
    ),
    Language(
        "norwegian",
        "LATIN",
        """å at av de deg dem den der det din du en er et etter for fra han har hun hva hvem hver
        hvilke hvilken hvor hvordan hvorfor i ikke ja jeg kan med meg men min mine mitt nei når og
        om på seg skal som så til ut var vi vår hei takk""",
        "bra dag fortell gjøre god heter hjelpe noe vet vil",
        "æøå",
    ),
    Language(
        "finnish",
        "LATIN",
        """ei en entä et että he hän hänen ja jo joka jos kanssa kenen koska kuin kuinka kuka kun
        kyllä me meidän meillä mihin miksi mikä millainen milloin minkä minne minua minulla minulle
        minun minä missä mistä miten mitkä mitä monta mutta myös ne niin nyt ole olen olet oli olla
        on onko ovat paljonko pitää se sen siellä sinulla sinulle sinun sinä sitä tai te tämä tämän
        tuo vai vain voi voin voinko voitko hei kiitos moi terve""",
        """auta auttaa haluan hyvin hyvä hyvää jotain kerro löydän löytyy muistatko näytä päivä sano
        sanoin sanottiin tarvitsen tehdä tehdään tiedätkö tänään""",
        "äö",
        by_front=True,
    ),
    Language(
        "hungarian",
        "LATIN",
        """a az azt csak de egy el én és ez ezt fel ha hány hogy hogyan hol igen is itt kell ki már
        meg még melyik mennyi mi miért mikor milyen minden mit nagyon nekem nem nincs ott te vagy
        van vannak volt kérem kérlek köszönöm szia""",
        "hívják jó jól ma mondd nap segíts tudod valami",
        "őűáéíóöúü",
        by_front=True,
    ),
    Language(
        "turkish",
        "LATIN",
        """acaba ama bana ben beni benim bir biz bizim bu bunu burada çok da daha de değil en evet
        gibi hangi hangisi hayır her için ile kaç kaçta kadar ki kim kimin mi misin mu musun nasıl
        ne neden nedir nerede nereden neresi nereye neydi neye neyi niye o ona onu onun sana sen
        senin siz şu var ve veya ya yok lütfen merhaba sağol selam tamam teşekkür teşekkürler""",
        """adı anlat biliyor bugün bul bulabilirim ederim göster gün güzel hatırlıyor istiyorum iyi
        lazım söyle şey yap yardım zaman""",
        "ığşçöü",
        by_front=True,
    ),
    Language(
        "polish",
        "LATIN",
        """a ale bardzo być był była było co czy dla dlaczego do gdzie i ile ja jak jaka jaki jakie
        jest jestem już kiedy kto która które który ma mam mi mnie moja moje mój mogę możesz na nie
        o od po przez są się ta tak ten to ty u w we z za ze że cześć dziękuję proszę""",
        "chcę coś dobry dobrze dzień dzisiaj nazywa pamiętasz pomóc powiedz wiesz znajdę",
        "ąćęłńśźż",
        by_front=True,
    ),
    Language(
        "czech",
        "LATIN",
        """a ale ano být byl byla co do i jak jaká jaké jaký já je jsem jsou k kde kdo kdy kolik
        která který má mám mi moje můj můžeš na ne o od po pro proč s se ta tak ten to u v ve z za
        že ahoj děkuji prosím""",
        "chci den dnes dobrý dobře jmenuje něco pomoct řekni víš",
        "čěřšůžý",
        by_front=True,
    ),
    Language(
        "romanian",
        "LATIN",
        """a acest această al am ar are au când care cât ce cine cu cum da dar de din e el este eu
        fost în la mai mea mele meu nu o pe pentru poți sau să se sunt și un unde bună
        mulțumesc""",
        "ajuta astăzi azi bine ceva face spune vreau zi",
        "ășțâî",
    ),
    Language(
        "indonesian",
        "LATIN",
        """ada adalah akan aku anda apa apakah atau bagaimana berapa bisa dan dari dengan di ini itu
        juga kami kamu kapan ke kita mana mengapa pada saya setiap siapa sudah tidak untuk yang halo
        kasih terima tolong""",
        "bagus baik bantu hari ingin mau tahu",
    ),
    Language(
        "russian",
        "CYRILLIC",
        """а бы был была были было быть в вам вас во вот все всё вы где да для до его ее её если
        есть ещё же за зачем здесь и из или их к как какая какие какого какое какой какую когда кто
        куда ли меня мне мной могу моего моей можешь можно мои мой мою моя моё мы на надо нам нас
        наш наша не нет но ну нужно о об он она они от откуда очень по почему при про с сколько со
        так там тебе тебя то только ты у уже чем что чтобы эта эти это этот я здравствуйте
        пожалуйста привет спасибо""",
        """день делать знаешь зовут называется напомни объясни отлично покажи помнишь помоги помочь
        расскажи сделать сегодня скажи хорошо хочу""",
        "ыэё",
    ),
    Language(
        "ukrainian",
        "CYRILLIC",
        """а або але був була було в ви від вона вони він де для до дуже з за коли мене мені ми мою
        моя мої мій на не ні по про скільки та так ти у хто це цей чи чому що я як яка який які є і
        й будь дякую ласка привіт""",
        "день добре допоможи звати знаєш розкажи скажи сьогодні хочу",
        "іїєґ",
        by_front=True,
    ),
    Language(
        "serbian",
        "CYRILLIC",
        "а али где да за зашто и из ја је када како ко који ми мој моја на не од са се су у шта",
        letters="јљњћђџ",
    ),
    Language(
        "greek",
        "GREEK",
        """αν από αυτά αυτή αυτό αυτός για γιατί δεν εγώ είμαι είναι ένα ένας εσύ έχει έχω η ήταν θα
        και με μια μου να ναι ο οι όχι ποια ποιο ποιος πόσο πότε πού πώς σε σου στα στη στην στις
        στο στον τα τη την της τι τις το τον του τους των γεια ευχαριστώ παρακαλώ""",
        "βοήθεια θέλω καλά κάτι λένε μέρα ξέρεις πες σήμερα",
    ),
    Language(
        "arabic",
        "ARABIC",
        """أن أنا أنت أو أي أين إذا إلى التي الذي بعد بين تلك تم ثم جدا ذلك عن عند عندي على في فيه
        فيها قبل قد كان كانت كل كم كيف لا لدي لديها لك لم لماذا لي ما ماذا متى مع من نحن نعم هذا هذه
        هل هم هنا هناك هو هي و يا يجب يمكن يمكنك يمكنني أهلا السلام شكرا عليكم فضلك مرحبا""",
        "أجد أخبرني أريد اسم اليوم تذكر تساعدني تعرف جيد حسنا ساعدني شيء قل يوم",
    ),
    Language(
        "persian",
        "ARABIC",
        "آن از است این با برای به تو چرا چطور چند چه چیست در را شما کجا کجاست که کی ما من و یک",
        letters="پچژگکی",
    ),
    Language(
        "hindi",
        "DEVANAGARI",
        """आप इस उस एक और कब कहाँ का कि कितना किस की के कैसे को कौन क्या क्यों तुम तो था थी थे नहीं
        ने पर भी मुझे में मेरा मेरी मेरे मैं यह ये वह से हम हाँ हूँ है हैं हो कृपया धन्यवाद नमस्ते""",
        "अच्छा आज कुछ ठीक दिन बताओ मदद",
    ),
    Language("tamil", "TAMIL", "அது இது எங்கே எப்படி எப்போது என் என்ன ஒரு நான் மற்றும் யார்"),
    Language("armenian", "ARMENIAN", "այդ այս ե է եմ են ես երբ և իմ ինչ որ որտեղ ով ու"),
)

# The languages below have no stemmer, or no spaces between their words.

KOREAN = Language(
    "korean",
    "HANGUL",
    """거 것 그 그거 그것 그게 그리고 나 내 너 네 누가 누구 더 돼 때 또 몇 뭐 뭘 수 아니 안 왜 우리
    이 이거 이것 이게 잘 저 제 좀 한 할 함 해""",
    "내일 말해 보여 알려 알아 오늘 이름 정말 좋네 좋다 좋아 좋은 지금 진짜 기억 도와 설명",
)
KOREAN_STOP_FRONTS = """감사 고마 고맙 누구 돼요 되나 됩니 무슨 무엇 뭐 뭔 아니 안녕 어느 어디 어때
어떠 어떤 어떻 언제 얼마 없 있 주세 하나요 하는 하면 하세 하지 한다 합니 해야 해요 해줘 했"""
"""Whatever ending follows."""
KOREAN_PARTICLES = """가 과 까지 는 도 들 들은 들을 들이 랑 로 를 만 보다 부터 야 에 에게 에는 에도
에서 에서는 예요 와 으로 은 을 의 이 이다 이랑 이야 이에요 인가요 입니다 하고 한테"""

CHINESE = Language(
    "chinese",
    "CJK",
    """一下 一个 一個 为什么 什么 什麼 可以 可能 多少 应该 應該 怎么样 怎么 怎麼 时候 時候 没有 沒有
    然后 请问 請問 还是 那里 哪里 哪裡 哪儿 的 了 是 我 你 您 他 她 它 们 們 吗 嗎 呢 吧 啊 在 有
    和 这 這 那 个 個 请 請 谢 謝 好 哪 几 幾 谁 誰 很 把 被 也 都 就 还 還 不 没 沒 给 給""",
    """东西 東西 今天 名字 告诉 告訴 帮忙 知道 记得 記得 现在 現在 需要 解释 事 做 叫 去 吃 帮 幫 想
    放 用 看 要 说 說""",
)

JAPANESE = Language(
    "japanese",
    "CJK",
    "何時 何 私 僕 俺 誰",
    "今日 名前 場所 必要 説明 今 使 入 出 思 教 方 来 次 知 置 行 見 覚 言 話 願",
)
