"""Drafts a system's file from an OpenAPI document or a HAR recording."""
