from minitransformer.kernels.cuda.checking.checker import Checker
from minitransformer.kernels.cuda.first_use import Verdict


class Trusting(Checker):
    """Lets every kernel run unchecked, so a wrong one fails its test and cannot step aside."""

    def ensure(self, checks):
        self.verdicts |= dict.fromkeys(self.unknown(checks), Verdict())
