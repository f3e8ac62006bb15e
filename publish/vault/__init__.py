"""Write to vaults, the places that hold notes, and check the paths in them."""
