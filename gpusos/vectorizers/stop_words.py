"""English function words. Nouns, adjectives, numbers and full verbs are not among them: they may be the subject."""

_DETERMINERS = """
    a an the this that these those each every either neither some any no all both few fewer many much more most less
    least several such other others another own same enough
"""
_PRONOUNS = """
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
    it its itself they them their theirs themselves oneself who whom whose which what whoever whomever whichever
    whatever anybody anyone anything everybody everyone everything somebody someone something nobody none nothing
"""
_PREPOSITIONS = """
    about above across after against along amid among amongst around as at before behind below beneath beside besides
    between beyond by despite down during except for from in inside into like near of off on onto out outside over per
    since through throughout till to toward towards under underneath unlike until unto up upon versus via with within
    without
"""
_CONJUNCTIONS = """
    and or nor but so yet although though because if unless whether while whilst whereas than when whenever where
    wherever whereby wherein why how
"""
_AUXILIARIES = """
    be am is are was were been being have has had having do does did doing done can cannot could may might must shall
    should will would ought
"""
_ADVERBS = """
    not yes also again already always almost anyway anywhere else elsewhere even ever everywhere furthermore hence here
    however indeed instead just maybe meanwhile moreover never nevertheless nonetheless now nowhere often once only
    otherwise perhaps quite rather really somehow sometimes somewhat somewhere still then there thereafter thereby
    therefore therein thereof thus too very etc
"""
# An apostrophe ends a token, which leaves these of "isn't" and "we'll". "Won" and "haven" are words too, and stay.
_CONTRACTED = "ain aren couldn didn doesn don hadn hasn isn mustn needn shan shouldn wasn weren wouldn ll re ve"

ENGLISH = frozenset(
    " ".join([_DETERMINERS, _PRONOUNS, _PREPOSITIONS, _CONJUNCTIONS, _AUXILIARIES, _ADVERBS, _CONTRACTED]).split()
)
