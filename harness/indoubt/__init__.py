"""indoubt"""
