"""This module lists common English words that name no change in a product.

They are not among the topic model's function words, as they can bear on sentiment.
"""

STOP_WORDS = frozenset(
    """
    above across actually against ago almost alone along already always among anyone anything anyway
    anywhere around away back became become becomes behind below beside besides between beyond came
    come comes coming completely definitely done down during either else enough especially etc
    everyone everything everywhere extremely few first found four further gave getting give given
    gives go goes going gone hence hers herself himself honestly instead itself kind kinda last
    later least less literally lot many may maybe might mine mostly must myself near nearly next now
    off often once onto others otherwise ours over own per perhaps please pretty probably put quite
    rather said same say says see seem seemed seems several since someone something sometimes
    somewhat soon super take themselves therefore three throughout thus together took totally toward
    towards two under unless until upon usually via way well went whatever whenever whether whole
    whom whose why within yet yours yourself""".split()  # noqa: SIM905
)
