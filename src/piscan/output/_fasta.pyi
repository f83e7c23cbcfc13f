import numpy as np

from piscan._records import Records

def format_fasta(records: Records, numbers: np.ndarray) -> memoryview: ...
