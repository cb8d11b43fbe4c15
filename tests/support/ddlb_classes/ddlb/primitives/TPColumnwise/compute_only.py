from ddlb.primitives.stand_in import Primitive


class ComputeOnlyTPColumnwise(Primitive):
    DEFAULT_OPTIONS = {"size": "sharded"}
    ALLOWED_VALUES = {"size": ["sharded", "unsharded"]}

    def run(self):
        return self.product(self.A if self.options["size"] == "sharded" else self.A_unsharded)
