"""Looks and acts as root, within what root has listed in /etc/zino/host."""
