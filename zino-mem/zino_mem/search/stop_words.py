"""Words that say nothing of a subject, in lower case and without accents."""
# ruff: noqa: RUF001

_ENGLISH = """a about above after again against all also am an and any are aren as at be because
been before being below between both but by can cannot could couldn d did didn do does doesn doing
don done down during each ever few for from further had hadn has hasn have haven having he her here
hers herself him himself his how i if in into is isn it its itself just ll m many may me might more
most much must my myself no nor not now of off on once only or other our ours ourselves out over own
re s same shall she should shouldn so some such t than that the their theirs them themselves then
there these they this those through to too under until up us ve very was wasn we were weren what
when where which while who whom whose why will with would wouldn you your yours yourself"""
_COURTESIES = """bye cheers goodbye hello hey hi hmm oh ok okay please sorry thank thanks thx yeah
yep yes nope bitte danke hallo bonjour merci salut gracias hola ciao grazie obrigado obrigada ola
привет спасибо пожалуиста"""
_OTHER_LANGUAGES = """aber auch auf aus bei das dass dem den der des du ein eine einen es fur ich im
ist mein meine meinen mir mit nicht oder sich sie sind und von wann warum wer wie wir wo zu
au aux avec ce cette dans de elle en est et il je la le les ma mes mon ne nous ou pas pour qu que
quel quelle qui quoi sont sur tu un une vous al como con cual cuando del donde el las lo los mi mis
para por se su una y yo che di e gli mia mio non sono da em meu minha nao o os qual um uma
een het ik mijn niet wat а в вы где да для и из к как когда ли меня мне мои мою моя мы на не нет
о он она по с ты у что это я"""

STOP = frozenset(f"{_ENGLISH} {_COURTESIES} {_OTHER_LANGUAGES}".split())

STOP_CHARACTERS = frozenset(
    "的了是我你您他她它们吗呢吧啊什么在有和这那个请谢好哪怎何私"
    + "".join(map(chr, range(0x3041, 0x30A0)))  # Hiragana, which mostly spells grammar.
)

_WEAK = """afternoon answer anything ask asked awesome call called continue cool day earlier evening
explain fine get give go going good got great help know let like lot make mention mentioned morning
need nice night one perfect really recall remember remind right said say see show something sounds
sure talk talked tell thing things think today told try use want way well"""
WEAK = frozenset(_WEAK.split())
"""These count towards a score, but are in too many requests to make a memory relevant."""
