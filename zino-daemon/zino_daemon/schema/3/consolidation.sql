CREATE TABLE unconsolidated (
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    ticket TEXT NOT NULL,
    PRIMARY KEY (owner, channel)
);
