"""The numpy forms of a map from well-mixed int64 keys to non-negative int64 values."""

HashMap = dict[int, int]


def create_map() -> HashMap:
    return {}


def raise_map_value(hash_map: HashMap, key: int, value: int) -> int:
    """Return the value of `key`, or -1 if it has none, and store `value` if that is greater."""
    previous = hash_map.get(key, -1)
    hash_map[key] = max(previous, value)
    return previous
