"""Tell people's names from the names of things, which have the same capitals and recur as often."""

import re
from collections.abc import Iterable

from reviewrec.io.reading.words import folded

_COMMONEST = """
    aarav aaron abdul adam aditya adrian agnieszka ahmad ahmed ahmet aisha alan alberto alejandro alessandro
    alex alexander ali alice alicia amanda amelia amina amir amit amy ana ananya andre andrea andreas andrew
    angela anita anjali ann anna anne anthony antoine antonio arjun ashley ayse barbara beatriz ben benjamin
    beth bob brandon brian bruno budi camila camille carla carlos carmen carol caroline catherine charles
    charlie charlotte chen chiara chloe chris christian christina christopher claire clara claudia dan dana
    daniel daniela dave david deepak dewi diana diego divya dmitry donna elena elif elizabeth ella emily emma
    emre eric erik erin ethan eva eve fatima fatma felipe felix fernanda fernando fiona francesca francesco
    frank gabriel gabriela gary george giovanni giulia giuseppe grace greg hana hannah hans hassan heather
    helen henry hiroshi hugo ian ibrahim ines isabel isabella ivan jack jacob jake james jan jane jason javier
    jean jeff jennifer jenny jessica joao joe john jonas jonathan jorge jose joseph josh joshua juan julia
    julie julien justin karen karim katarzyna kate katie kavya kelly kenji kevin kim laura lauren lea lena leo
    liam lily linda lisa luca lucas lucia lucy luis lukas luke manuel marc marco marcus maria mariana marie
    mario mark marta martin mary mateo matt matteo matthew maya megan mehmet mei melissa mia michael michelle
    miguel mike mohamed mohammed monica muhammad mustafa nadia nancy natalia natalie nathan neha nguyen nick
    nicolas nicole nina noah nora olga oliver olivia omar oscar pablo paolo patricia patrick paul paula pedro
    peter pierre piotr pooja priya rachel rafael rahul raj rajesh ravi rebecca ricardo richard rita robert
    roberto rohan rohit rosa ryan sam samantha samuel sandra sara sarah scott sean sergio simon siti sneha
    sofia sophia sophie stefan stephanie steve steven susan sven thomas tim tom tomas tomasz tyler valentina
    vera victor victoria vikram wei william yuki yusuf zeynep zoe
    александр алексей анастасия андрей анна дмитрий евгений екатерина елена иван ирина максим марина мария
    михаил наталья ольга светлана сергей татьяна юлия أحمد محمد علي فاطمة سارة خالد
"""
_GIVEN_NAMES = frozenset(folded(_COMMONEST).split())
# These are an address, a masked name, a surname's initial and a handle.
_ONLY_PEOPLE = r"\S+@\S+\.\w+|.*\w\*+\w?\**|\*+\w+|[^\W\d]{2,} [^\W\da-z]\.|(@|u/)\w+|(?i:anonym\w*)"
_SEVERAL, _MOST_WORDS = 0.25, 4


def are_signatures(cells: Iterable[str]) -> bool:
    """Tell whether most of the different cells have a form that only an author's name takes."""
    names = set(cells)
    return 2 * sum(len(name) < 60 and bool(re.fullmatch(_ONLY_PEOPLE, name)) for name in names) > len(names)


def have_given_names(cells: Iterable[str]) -> bool:
    """Tell whether several of the different cells start with a common given name, as few things' names do."""
    names = [re.split(r"[\s_.\d]+", folded(name[:60]).strip(".")) for name in set(cells)]
    known = sum(words[0] in _GIVEN_NAMES and len(words) <= _MOST_WORDS for words in names)
    return known >= max(2, _SEVERAL * len(names))
