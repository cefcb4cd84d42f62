"""The office's schema. A released migration is never edited: add one, and raise the version."""

from sqlite_utils import Database, Migrations

from daemon.store import Schema

migrations = Migrations("gradebox-office")
SCHEMA = Schema(migrations, 2, "office")


@migrations()
def first_tables(db: Database) -> None:
    db.executescript("""
        create table boxes (
            device text primary key,
            revoked integer not null default 0,
            centre text,
            online integer not null default 0,
            seen text,
            status text,                        -- JSON: what it last said while online
            counts text,                        -- JSON
            seal integer not null default 0,    -- the XOR of the seals of the tests that it is known to have
            round text,                         -- the request for all its results that is under way
            mismatch text                       -- the two seals that led to the last such request
        );

        create table revisions (                -- every distinct result that came, byte for byte
            id integer primary key,
            device text not null references boxes,
            test text not null,
            revision integer not null,
            seal text not null,
            at text not null,
            lineage text,                       -- JSON, if the sender stated one
            body blob not null,
            unique (device, test, seal)
        );

        create table tests (
            serial integer primary key,
            device text not null references boxes,
            id text not null,
            current integer not null references revisions,
            revision integer not null,
            seal text not null,
            exam text not null,                 -- '' for pages of no exam
            candidate text,
            status text not null,               -- that of its result, or 'withdrawn'
            overrides text not null,            -- JSON
            aside integer not null,             -- a person has taken it out of the results
            aside_for integer,                  -- the test that they kept instead
            confirmed integer not null,         -- the box has sent it since the last request for all
            forgotten integer not null,         -- the box no longer has it
            conflict text,                      -- what a restore of the box has put in doubt
            lost integer references revisions,  -- the revision that the box lost
            unique (device, id)
        );
        create index tests_by_candidate on tests (exam, candidate);
        create index tests_aside on tests (aside_for) where aside;
        create index tests_in_conflict on tests (serial) where conflict is not null;
        create index tests_overridden on tests (device) where overrides != '[]';

        create table rejects (                  -- malformed messages
            digest text primary key,
            topic text not null,
            reason text not null,
            payload blob not null,
            at text not null,
            times integer not null
        );

        create table deeds (                    -- what people did here
            id integer primary key,
            at text not null,
            by text not null,
            deed text not null
        );

        create table exams (
            id text primary key,
            title text not null,
            key_version text,
            roster integer                      -- the number of candidates that it expects
        );
        create table exam_files (
            exam text not null references exams,
            stand_in integer not null,          -- a blank without the question text
            name text not null,
            content blob not null,
            primary key (exam, stand_in, name)
        );
        create table audience (
            exam text not null references exams,
            device text not null,               -- '*' for every box
            blank integer not null,             -- whether each is released
            key integer not null,
            primary key (exam, device)
        );
        create table parcels (                  -- the zips that go out
            exam text not null references exams,
            blank integer not null,
            key integer not null,
            sha256 text not null,
            content blob not null,
            unique (exam, blank, key)
        );

        -- Running totals, so that the fleet page reads no test.

        create table tallies (
            device text not null,
            exam text not null,
            status text not null,
            aside integer not null,
            forgotten integer not null,
            tests integer not null,
            primary key (device, exam, status, aside, forgotten)
        ) without rowid;

        create table override_tallies (
            device text not null,
            by text not null,
            kind text not null,
            count integer not null,
            primary key (device, by, kind)
        ) without rowid;

        create table candidates (               -- those on a roster, and those who have a test
            exam text not null,
            candidate text not null,
            listed text,                        -- 'expected' or 'absent'
            centre text,                        -- by the roster
            tests integer not null default 0,
            found_at text,                      -- the centre of the box that has the test
            standing text generated always as (case
                when tests > 1 then 'duplicate'
                when tests = 0 then iif(listed = 'expected', 'missing', 'none')
                when listed is null then 'unlisted'
                when listed = 'absent' then 'absent'
                when lower(centre) != lower(found_at) then 'elsewhere'
                else 'found' end) stored,
            primary key (exam, candidate)
        ) without rowid;
        create index candidates_by_standing on candidates (exam, standing, candidate);

        create table standings (
            exam text not null,
            standing text not null,
            candidates integer not null,
            primary key (exam, standing)
        ) without rowid;
        create trigger candidate_added after insert on candidates begin
            insert into standings values (new.exam, new.standing, 1)
                on conflict do update set candidates = candidates + 1;
        end;
        create trigger candidate_changed after update on candidates when old.standing != new.standing begin
            update standings set candidates = candidates - 1 where exam = old.exam and standing = old.standing;
            insert into standings values (new.exam, new.standing, 1)
                on conflict do update set candidates = candidates + 1;
        end;

        pragma user_version = 1;
    """)


@migrations()
def archives_and_twins(db: Database) -> None:
    db.executescript("""
        alter table boxes add column public_key text;                       -- that its archives are checked with
        alter table boxes add column marks text not null default '[]';      -- JSON: as it last gave them
        alter table boxes add column old_marks text not null default '[]';  -- JSON: those that it has left behind
        alter table boxes add column twins integer not null default 0;      -- an old mark has come back

        create table archives (
            id integer primary key,
            name text not null unique,          -- of its folder: the SHA-256 of its manifest
            device text not null references boxes,
            installation text not null,
            exam text not null,
            made text not null,
            at text not null,
            tests integer not null,
            code text not null                  -- that confirms it to the box
        );
        create table archived (                 -- for each test, the archive that has its current revision, or had
            device text not null,
            test text not null,
            archive integer not null references archives,
            seal text not null,                 -- of the test's last revision there
            primary key (device, test)
        ) without rowid;
        create index tests_by_candidate_alone on tests (candidate);

        pragma user_version = 2;
    """)
