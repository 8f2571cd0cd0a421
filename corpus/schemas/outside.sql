CREATE TABLE card_charges (ticket text NOT NULL, total bigint NOT NULL);
CREATE TABLE dispatches (ticket text NOT NULL);
CREATE TABLE release_markers (ticket text NOT NULL);
CREATE TABLE verdicts (ticket text NOT NULL, decision text NOT NULL);
