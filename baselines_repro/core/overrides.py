"""Telling whether a user has replaced a method, in which case the fast path must give way and call it."""


def is_stock(instance: object, base: type, *methods: str) -> bool:
    """Whether these methods are still `base`'s own, neither overridden in a subclass nor assigned over."""
    return all(getattr(getattr(instance, name, None), "__func__", None) is getattr(base, name) for name in methods)
