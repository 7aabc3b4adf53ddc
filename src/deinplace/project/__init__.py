"""Finding, reading and writing the files of a project."""

from deinplace.project.project import Project

__all__ = ["Project"]
