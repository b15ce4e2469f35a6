"""Tell from a status or a flag whether a shop shows a review."""

import polars as pl

from reviewrec.io.reading.cells import as_text
from reviewrec.io.reading.profiles import Profile
from reviewrec.io.reading.words import UNKNOWN, meanings, plain

MODERATION_ROLES = ("status", "published", "deleted")
NOT_SHOWN = (
    r"^(post.|on.|marked.as.)?(spam|pending|reject|unpublish|unapproved|disapproved|not.?(published|approved)|"
    r"hidden|trash|delet|remov|draft|inactive|disabled|declined|denied|archived|"
    r"flagged|blocked|submitted|hold|awaiting|withdraw|banned|suspended|under.?review|in.?review|not.?yet|false$)"
)
YES = r"^(1(\.0)?|true|t|y(es)?)$|[0-9]{4}"
NO = r"^(0(\.0)?|false|f|no?)$"
_SHOWN = r"^(approv|publi|accept|activ|enabled|visible|live$|[01]$|true$)"
_DEALT_WITH = r"^(analy[sz]|process|re(spond|pli|solv)|answer)"


def is_moderation(status: pl.Series) -> bool:
    """Tell a status of moderation from a state of the USA, and from a queue of reviews to deal with."""
    if not Profile(status).is_flat:
        return False
    states = as_text(status.unique()).drop_nulls()
    if states.str.contains(_SHOWN).any():
        return True
    if states.str.contains(_DEALT_WITH).any():
        return not states.str.contains(f"{_DEALT_WITH}|^pending$").all()
    return plain(status.name) != "state" or states.str.contains(NOT_SHOWN).any()


def may_mark_shown(content: Profile) -> bool:
    """Tell whether a flag with an unknown name is off in just a few rows, as approval is."""
    name = content.column.name
    if meanings(name) != {UNKNOWN} or "verif" in name.lower() or not content.are_flags:
        return False
    return content.distinct == 2 and content.share(f"(?i){YES}") > 0.75
