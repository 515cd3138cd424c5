"""The exports of recording apps and services, each known by its signature."""
