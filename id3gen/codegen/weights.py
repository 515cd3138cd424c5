"""How a table stores a leaf that adds weights to classes.

The leaf's code holds its heaviest class. Any others follow, each as a tag and some bytes of weight;
the tag has the class, a bit that says that another follows, and the weight's top bits.
"""

from dataclasses import dataclass, replace

# A leaf's first byte may spend this many of its values on holding the weight too.
INLINE_CODES = 216

Weights = list[tuple[int, int]]  # (class, weight), heaviest last; never empty


@dataclass(frozen=True)
class WeightFormat:
    least: int  # Weights are stored less this.
    chained: bool  # Whether any leaf has other classes; then a bit of the code says if it does.
    total: int | None  # If every leaf's weights sum to this, the heaviest is not stored.
    code_bits: int  # The heaviest weight is in the code's low bits,
    code_bytes: int  # or in bytes after the code.
    class_bits: int
    tag_bytes: int
    other_bytes: int
    other_bits: int  # of weight; those that `other_bytes` cannot hold are in the tag

    @classmethod
    def of(cls, leaves: list[Weights], classes: int) -> "WeightFormat":
        sums = {sum(weight for _, weight in leaf) for leaf in leaves}
        total = sums.pop() if len(sums) == 1 else None
        others = [weight for leaf in leaves for _, weight in leaf[:-1]]
        heaviest = [leaf[-1][1] for leaf in leaves if total is None]
        least = min(others + heaviest, default=0)
        plain, raised = (cls._sized(each, others, heaviest, total, classes) for each in (0, least))
        return plain if least >= 0 and plain == replace(raised, least=0) else raised

    @classmethod
    def _sized(
        cls, least: int, others: list[int], heaviest: list[int], total: int | None, classes: int
    ) -> "WeightFormat":
        chained = bool(others)
        bits = (max(heaviest, default=least) - least).bit_length()
        inline = classes << chained << bits <= INLINE_CODES
        class_bits = (classes - 1).bit_length()
        tag_bytes = class_bits // 8 + 1
        other_bits = (max(others, default=least) - least).bit_length()
        other_bytes = -(-(class_bits + 1 + other_bits) // 8) - tag_bytes
        sizes = (bits * inline, -(-bits // 8) * (not inline), class_bits, tag_bytes)
        return cls(least, chained, total, *sizes, other_bytes, other_bits)

    @property
    def read_sizes(self) -> set[int]:
        return {self.code_bytes, self.tag_bytes * self.chained, self.other_bytes * self.chained}

    def store(self, leaf: Weights) -> tuple[int, bytes]:
        """The leaf's code, and the bytes after it."""
        *others, (label, weight) = leaf
        code = (label << self.chained | bool(others)) << self.code_bits
        code |= weight - self.least if self.code_bits else 0
        tail = (weight - self.least).to_bytes(self.code_bytes, "little") if self.code_bytes else b""
        for count, (label, weight) in enumerate(others, 1):
            high, low = divmod(weight - self.least, 1 << 8 * self.other_bytes)
            tag = (high << 1 | (count < len(others))) << self.class_bits | label
            tail += tag.to_bytes(self.tag_bytes, "little")
            tail += low.to_bytes(self.other_bytes, "little")
        return code, tail
