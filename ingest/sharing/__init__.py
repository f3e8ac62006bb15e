"""Publish a project's sessions to a share, and fetch those of the teammates."""
