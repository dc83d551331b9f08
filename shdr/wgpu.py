"""Importing this makes shdr the back end of wgpu-py, so that compute pipelines run on the CPU."""

from shdr.hosts.wgpu import choose

choose()
