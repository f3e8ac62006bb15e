"""Publishing a project's sessions to a share, and fetching those of the teammates."""
