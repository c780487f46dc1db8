"""A stand-in for a model: an administrator's rules, which know only what ZINO sends them.

It shows that the tools suffice to find and mend each fault. It says nothing about any model.
"""
