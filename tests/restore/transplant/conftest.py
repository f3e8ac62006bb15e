from tests.rig.bundles import offer  # noqa: F401
from tests.rig.moving import store  # noqa: F401
