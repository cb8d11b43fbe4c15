from ddlb.primitives.stand_in import Primitive


class PyTorchTPColumnwise(Primitive):
    DEFAULT_OPTIONS = {"backend": "nccl", "order": "AG_before"}

    def run(self):
        return self.product(self.A_unsharded)
