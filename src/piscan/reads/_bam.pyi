from array import array

from piscan._records import Records

class BamParser:
    records: int
    references: array[int]
    def __init__(self, lane: int, use_shares: bool) -> None: ...
    def frame(self, block: bytes, final: bool) -> object: ...
    def extract(self, frame: object) -> tuple[Records, dict[str, int]]: ...
