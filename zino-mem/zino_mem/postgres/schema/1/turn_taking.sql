-- Each channel's queue. The lowest id has the lease, and the others wait for it.
CREATE TABLE leases (
    id bigint GENERATED ALWAYS AS IDENTITY,
    "user" text COLLATE "C" NOT NULL,
    channel text COLLATE "C" NOT NULL,
    holder text COLLATE "C" NOT NULL,
    expires timestamptz NOT NULL,
    PRIMARY KEY ("user", channel, holder)
);
-- Whether a channel's turns, up to a token, have brought in outside content.
CREATE TABLE marks (
    channel bigint PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    read_until bigint NOT NULL,
    marked bigint NOT NULL
);
