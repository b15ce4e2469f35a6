"""Find street addresses and postcodes by their shapes. A street with no house number is no address."""

from reviewrec.text.shapes import CAPITAL, CAPITALISED, Shape

_STREETS = (
    "Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Boulevard|Blvd|Court|Ct|Crescent|Close|Terrace|Place|Way"
    "|Parkway|Highway|Circle|Gardens"
)
_STREETS_AFTER_NUMBER = "[Rr]ue|[Aa]venue|[Bb]oulevard|[Cc]hemin|[Ii]mpasse|[Aa]llée"
_STREETS_BEFORE_NAME = r"Via|Viale|Corso|Piazza|Calle|Carrer|Avenida|Rua|ul\.|ул\."
_STREET_ENDINGS = r"[Ss]tra(?:ß|ss)e|[Ss]tr\.|weg|gasse|platz|allee|straat|laan|gracht|gatan|vägen|gade|vej"
_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]"
    "|W[AIVY]"
)

# After "a" or "my", a number starts a thing's name, as in "my 2007 Harley Road King".
_HOUSE = r"(?=\d)(?<![\w$£€.,/-])(?<!\b[Aa] )(?<!\b[Mm]y )\d{1,5}[A-Za-z]?"
_FLAT = r"(?i:apt|apartment|flat|unit|suite)\.? #?\d{1,5}[A-Za-z]?"
_MEASURES = "(?i:stars?|wheel|minutes?|mins?|days?|miles?|blocks?|speed|inch|[GT]B)"
_AFTER_STREET = rf"\b(?: [NS][EW]\b)?(?:\.?,? (?:{_FLAT}|#\d+))?"
_STREET_WORD = rf"(?!{_MEASURES} )(?:{CAPITALISED}|[A-Z][a-z]{{0,3}}\.|[A-Z]{{1,2}}|\d+(?:st|nd|rd|th))"
_LEADS_TO_ADDRESS = r"(?:liv(?:e|es|ing) at|address(?: is|:)|(?:ship|sen[dt]|deliver|mail)[a-z]* (?:it )?to) "
_STREET_NAME = rf"(?:(?:d[aeiou][a-z]{{0,3}}|la|le) |[dl]['’]){{0,2}}{CAPITALISED}"
_STREET_NAME += rf"(?:[ -]{_STREET_NAME}){{0,2}}"
_NUMBER_AFTER = r" (?:n[°º]\.? ?)?\d{1,4}[A-Za-z]?\b(?![.,-]\d| " + _MEASURES + r"\b)"
_CODE_AFTER = rf"(?:,? \d{{4,5}}(?= {CAPITAL}))?"

# "4WD" and "2TB" follow the names of cars and of disks.
_BRITISH = "[A-PR-UWYZ][A-HK-Y]?[0-9][0-9A-Z]? [0-9][ABD-HJLNP-UW-Z]{2}"
_CANADIAN = "[ABCEGHJ-NPRSTVXY][0-9][A-Z] [0-9][A-Z][0-9]"
_AMERICAN = f"(?:{_STATES}) [0-9]{{5}}(?:-[0-9]{{4}})?"
_NAMED_CODE = "(?i:(?:zip|post|postal) ?code(?: is|:)?) "

POSTAL = (
    Shape.of(
        f"[0-9][A-Za-z]? (?:[A-Z0-9À-Þ][^ ]* )+(?:{_STREETS})(?:[^a-z]|$)",
        rf"(?:{_FLAT}, )?{_HOUSE} (?:{_STREET_WORD} ){{1,3}}(?:{_STREETS}){_AFTER_STREET}",
    ),
    Shape.of(
        f"(?i){_LEADS_TO_ADDRESS}[0-9]",
        rf"(?i){_LEADS_TO_ADDRESS}(\d{{1,5}}[a-z]?,? (?:[\w.]+ ){{1,3}}?(?:{_STREETS}){_AFTER_STREET})",
    ),
    Shape.of(
        f"[0-9],? (?:{_STREETS_AFTER_NUMBER}) ",
        f"{_HOUSE},? (?:{_STREETS_AFTER_NUMBER}) {_STREET_NAME}{_CODE_AFTER}",
    ),
    Shape.of(
        f"(?:^|[^a-z])(?:{_STREETS_BEFORE_NAME}) |(?:{_STREET_ENDINGS}) [0-9]",
        rf"\b(?:(?:{_STREETS_BEFORE_NAME}) {_STREET_NAME},?|{CAPITAL}[\w-]{{2,30}}? ?(?:{_STREET_ENDINGS}))"
        + _NUMBER_AFTER
        + _CODE_AFTER,
    ),
    Shape.of(r"(?i)p\.? ?o\.? box", r"(?i)\bp\.? ?o\.? box #?\d+"),
    Shape.of(
        f"{_BRITISH}|{_CANADIAN}|{_AMERICAN}",
        rf"(?<![\w-])(?:{_BRITISH}(?<!WD|TB)|{_CANADIAN}|(?<=[a-z,] ){_AMERICAN})(?![\w-])",
    ),
    Shape.of(_NAMED_CODE, rf"{_NAMED_CODE}((?i:[a-z]{{0,2}}\d[\da-z-]{{0,9}}(?: \d[a-z][a-z\d]\b)?))"),
)
