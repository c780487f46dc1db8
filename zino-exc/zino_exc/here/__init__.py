"""zino-exc as a child of `zino-cli --here`, whose one workspace is the user's own folder."""
