"""The router: the only service that talks to model APIs and holds their keys."""
