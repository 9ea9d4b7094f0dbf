"""Collecting a graph of "See also" links from a MediaWiki, in Seealsology's format."""
