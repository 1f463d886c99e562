"""The words that the reader knows. Any other word may change what a sentence means."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These say what a value is.
GRANTED = _words("approved granted authorized authorised certified allowed paid")
IN_FORCE = _words("valid effective expires expire runs starts begins ends")
REQUESTED = _words(
    "requested requesting asked ordered order submitted submitting submission billed charged sought "
    "prescribed planned proposed"
)
EARLIER = _words(
    "earlier previous previously lapsed expired ended old older past ago former other another different "
    "unrelated namesake historical stale outdated"
)
NEGATING = _words(
    "not no never none neither nor cannot cant isnt wasnt doesnt didnt dont without nothing false"
)
UNSURE = _words(
    "if once when whether unless may might could would should will be expect expected expecting await "
    "awaiting pending likely hope before after checked reviewed considered ignored example ?"
)

# These stand between a value and the word that says what it is, as in "approved for a total of 200 units".
UNIT_NOUNS = _words("unit units day days month months visit visits")
STARTING = _words("from start starts starting begin begins beginning effective between since first")
ENDING = _words("to through thru until till end ends ending expires expire expiry expiration last and -")
LINKING = _words("for a the of total up only all in part full on is are was were has have been date dates")
# A number before one of these is no count of units.
MEASURES = _words("mg g ml kg mcg per each every x dose doses vial vials infusions weeks percent")

# These say nothing by themselves, so a line that has no others needs no judging.
NEUTRAL = _words(
    """a an and as at by for from in is of on or our per the this to via with s
    prior pre authorization authorisation auth preauthorization pa eligibility coverage claim benefits
    request check inquiry verification result results outcome status decision determination response
    summary details note notes record writeback report letter administrative information
    patient member subscriber payer insurer insurance plan provider requester contact clinic office
    name id number npi mrn dob born birth date dates phone service code diagnosis hcpcs icd case
    task item json text txt dr md agent assistant automated automation bot system
    portal fhir pas x12 clearinghouse recorded"""
)
# Each has dates, amounts and a status of its own, so a label with one of these may not be about the result.
OTHER_SUBJECTS = _words(
    """patient member subscriber insurance plan benefits provider requester contact
    service diagnosis record task"""
)
