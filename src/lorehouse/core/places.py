"""Well-known places, to tell "I moved to Lisbon" from "I moved to Postgres"."""

import re

from lorehouse.recall.terms import fold

_COUNTRIES = """afghanistan albania algeria angola argentina armenia australia austria azerbaijan
bahrain bangladesh belarus belgium bolivia bosnia brazil britain bulgaria cambodia cameroon canada
chile china colombia costa-rica croatia cuba cyprus czech czechia denmark ecuador egypt england
estonia ethiopia finland france georgia germany ghana greece guatemala holland hungary iceland india
indonesia iran iraq ireland israel italy jamaica japan jordan kazakhstan kenya korea kuwait latvia
lebanon lithuania luxembourg malaysia malta mexico moldova mongolia montenegro morocco nepal
netherlands new-zealand nigeria norway oman pakistan panama paraguay peru philippines poland
portugal puerto-rico qatar romania russia rwanda saudi-arabia scotland senegal serbia singapore
slovakia slovenia spain sri-lanka sweden switzerland taiwan tanzania thailand tunisia turkey uae
uganda uk ukraine united-kingdom united-states uruguay us usa uzbekistan venezuela vietnam wales
zambia zimbabwe africa america asia europe"""
_REGIONS = """alabama alaska alberta arizona arkansas bali bavaria bay-area british-columbia
california carolina colorado connecticut dakota delaware florida hawaii idaho illinois indiana iowa
kansas kentucky louisiana maine maryland massachusetts michigan minnesota mississippi missouri
montana nebraska nevada new-hampshire new-jersey new-york ohio oklahoma ontario oregon pennsylvania
quebec queensland rhode-island tennessee texas utah vermont virginia washington wisconsin wyoming"""
_CITIES = """abu-dhabi accra adelaide amsterdam ankara antwerp athens atlanta auckland austin
baltimore bangalore bangkok barcelona basel beijing beirut belfast belgrade bengaluru bergen berlin
bern birmingham bogota bologna bordeaux boston bratislava brighton brisbane bristol brooklyn
brussels bucharest budapest buenos-aires cairo calgary cambridge canberra cape-town cardiff
casablanca charlotte chennai chicago cleveland cologne copenhagen dallas delhi denver detroit dhaka
doha dresden dubai dublin dusseldorf edinburgh florence frankfurt geneva glasgow gothenburg
guangzhou hamburg hangzhou hanoi helsinki ho-chi-minh hong-kong houston hyderabad istanbul jakarta
jerusalem johannesburg karachi kolkata krakow kuala-lumpur kyiv kyoto lagos lahore las-vegas leeds
leipzig lima lisbon liverpool ljubljana london los-angeles lyon madrid malaga manchester manhattan
manila marseille medellin melbourne miami milan minneapolis montevideo montreal moscow mumbai munich
nairobi naples nashville new-orleans nyc oakland orlando osaka oslo ottawa oxford paris perth
philadelphia pittsburgh portland porto prague pune reykjavik riga rio-de-janeiro riyadh rome
rotterdam sacramento salt-lake san-antonio san-diego san-francisco san-jose santiago sao-paulo
seattle seoul seville sf shanghai shenzhen sofia stockholm stuttgart sydney taipei tallinn tbilisi
tehran tel-aviv the-hague tokyo toronto toulouse turin utrecht valencia vancouver vienna vilnius
warsaw wellington zagreb zurich"""
_KNOWN = frozenset(f"{_COUNTRIES} {_REGIONS} {_CITIES}".split())
# "Lisbon", "the UK", "New York", "Smallville, Kansas" or "a village near Porto".
_NAME = re.compile(r"(?:^|, |\b(?:in|near) )(?:the )?(?=([A-Z][\w-]*(?: [\w-]+){0,2}))")
_QUALIFIERS = frozenset(("new", "north", "south", "east", "west", "northern", "southern"))


def names_a_place(text: str) -> bool:
    for name in _NAME.findall(text):
        words = fold(name).split()
        starts = (0, 1) if words[0] in _QUALIFIERS else (0,)
        if any("-".join(words[start:end]) in _KNOWN for start in starts for end in (1, 2, 3)):
            return True
    return False
