import numpy as np
from ddlb.primitives.stand_in import Primitive


class FuserTPRowwise(Primitive):
    DEFAULT_OPTIONS = {
        "backend": "nccl",
        "algorithm": "default",
        "s": 8,
        "offset_stream_indexing_by_rank": True,
        "multicast_protocol": "default",
        "inter_stream_synchronization": False,
    }

    def run(self):
        return self.product(np.split(self.A_unsharded, self.ranks)[self.rank])
