from ddlb.primitives.stand_in import Primitive


class PyTorchTPColumnwise(Primitive):
    DEFAULT_OPTIONS = {"backend": "nccl", "order": "AG_before"}
    ALLOWED_VALUES = {"backend": ["nccl", "ucc"], "order": ["AG_before", "AG_after"]}

    def run(self):
        return self.product(self.A_unsharded)
