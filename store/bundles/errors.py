"""Define the ways in which a bundle fails."""

from cly.store.errors import ClyError


class BundleNotFound(ClyError):
    code = "bundle-not-found"

    def __init__(self, ref: str, store: str) -> None:
        super().__init__(
            f"{store} has no bundle {ref}.",
            hint="Check --store, and give six letters of the ref or more."
            " `cly list --remote --all` shows what a store holds.",
        )


class BundleUnreadable(ClyError):
    code = "bundle-unreadable"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The bundle cannot be used: {cause}.",
            hint="Nothing was written. Save the sessions again on the machine that has them.",
        )


class BundleOverLimit(BundleUnreadable):
    """The bundle is over this machine's CLY_BUNDLE_MAX_BYTES, though another may well read it."""


class BundleTooLarge(ClyError):
    """The sessions would make a bundle that no restore accepts."""

    code = "bundle-too-large"
