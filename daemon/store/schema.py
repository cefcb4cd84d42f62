"""The schema, as the migrations that build it. A released migration is never edited: add one, and raise VERSION."""

from sqlite_utils import Database, Migrations

VERSION = 5

migrations = Migrations("gradebox")


@migrations()
def first_tables(db: Database) -> None:
    db.executescript("""
        -- Facts.

        create table exams (
            id text primary key,
            version text not null,
            optional_pages text not null,   -- JSON
            loaded integer not null         -- new pages are matched against it
        );
        create table exam_files (
            exam text not null references exams,
            name text not null,
            content blob not null,
            primary key (exam, name)
        );

        create table scans (                -- a file, from the moment it is seen
            id integer primary key autoincrement,
            stream text not null,           -- its folder within the inbox
            place integer not null,         -- its order within the stream
            follows integer not null,       -- a test may run on into it
            name text not null,             -- as results give it
            path blob not null,             -- where in the inbox it was last seen
            inode text not null,
            modified real not null,         -- by the scanner's clock
            signature text,                 -- what a listing showed when the copy was made
            state text not null,
            sha256 text,                    -- names the box's copy
            frames integer not null default 0,
            digests blob not null default x'',
            uncut integer                   -- the frame from which assembly must look again
        );
        create index scans_in_order on scans (stream, place);
        create index scans_by_path on scans (path);
        create index scans_by_inode on scans (inode);
        create index scans_by_content on scans (sha256);
        create index scans_by_first_frame on scans (substr(digests, 1, 16));
        create index scans_by_state on scans (state, stream, place);
        create index scans_to_cut on scans (stream, place) where uncut is not null;

        create table unread (
            scan integer not null references scans,
            frame integer not null,
            primary key (scan, frame)
        ) without rowid;

        create table pages (
            scan integer not null references scans,
            frame integer not null,
            half integer not null,
            run integer references runs,    -- this and the next two are derived
            number integer,
            test text references tests,
            spread integer not null,
            model text not null,
            exam text,
            unplaced integer not null,      -- printed, but fitted no blank: a new exam may claim it
            record text not null,           -- JSON of pipeline.records.PageRecord
            primary key (scan, frame, half)
        );
        create index pages_by_run on pages (run);
        create index pages_by_test on pages (test);
        create index pages_to_group on pages (run) where run is not null and test is null;

        create table events (
            id integer primary key autoincrement,
            at text not null,
            code text not null,
            message text not null
        );

        -- What is derived from them.

        create table runs (
            id integer primary key autoincrement,
            exam text,
            copy text,
            faults text not null            -- JSON
        );
        create index runs_by_copy on runs (exam, copy);

        create table tests (
            id text primary key,
            serial integer not null unique, -- its first result
            result integer not null,        -- its current one
            revision integer not null,
            exam text,
            copy text,
            candidate text,
            status text not null,           -- that of its result, or 'withdrawn'
            stale integer not null,         -- 0, or store.tests.Stale
            file text,                      -- its TIFF, within the data folder
            layout text not null,           -- JSON: the pages of that TIFF
            filed integer not null
        );
        create index tests_by_status on tests (status, result);
        create index tests_by_result on tests (result);
        create index tests_by_candidate on tests (exam, candidate);
        create index tests_by_copy on tests (exam, copy);
        create index tests_to_derive on tests (serial) where stale;
        create index tests_to_file on tests (result) where not filed;

        create table results (              -- every revision, as published
            id integer primary key autoincrement,
            test text not null,
            revision integer not null,
            at text not null,
            body text not null,
            unique (test, revision)
        );
        create table outbox (               -- each test's latest revision, until its receipt comes
            result integer primary key references results,
            test text not null unique,
            revision integer not null
        );

        create table garbage (              -- files in the data folder that others have superseded
            path text primary key
        );

        pragma user_version = 1;
    """)


@migrations()
def rejoining(db: Database) -> None:
    db.executescript("""
        create table rejoined (             -- revisions that the box lost in a restore, and was shown by the office
            test text not null,
            seal text not null,
            primary key (test, seal)
        ) without rowid;

        pragma user_version = 2;
    """)


@migrations()
def peoples_work(db: Database) -> None:
    db.executescript("""
        -- Facts.

        create table actions (              -- all that people have done; an undo only adds its own signature
            id integer primary key autoincrement,
            at text not null,
            who text not null,
            kind text not null,
            exam text,
            test text,
            summary text not null,
            detail text not null,           -- JSON
            undone_at text,
            undone_by text
        );
        create index actions_by_test on actions (test);
        create index actions_by_kind on actions (kind, exam);

        create table decisions (            -- pipeline.assembly.Decision
            id integer primary key autoincrement,
            action integer not null references actions,
            scan integer not null,
            frame integer not null,
            half integer not null,
            act text not null,
            subject text not null,
            value text not null,            -- this and the next are JSON
            seen text not null
        );
        create index decisions_by_page on decisions (scan, frame, half);
        create index decisions_by_action on decisions (action);
        create index decisions_by_subject on decisions (subject);

        create table amendments (           -- files that take the place of a pack's own
            action integer not null references actions,
            name text not null,
            replaces text not null,         -- SHA-256 of the pack's own file at the time
            content blob,                   -- null: the file is dropped
            primary key (action, name)
        );

        create table batches (
            name text primary key,
            expected integer
        );
        create table batch_starts (
            id integer primary key autoincrement,
            stream text not null,
            after_scan integer not null,
            name text not null
        );
        create index batch_starts_in_order on batch_starts (stream, id);

        -- What is derived from them.

        alter table pages add column used integer not null default 1;
        alter table tests add column batch text not null default '';
        alter table tests add column open integer not null default 0;  -- it needs a repair
        create index tests_by_batch on tests (batch, exam, status, open);
        create index tests_to_repair on tests (serial) where open;
        create index tests_by_candidate_alone on tests (candidate);

        create table answers (              -- those of every test that is graded
            test integer not null,          -- its serial
            field text not null,
            exam text not null,
            value text not null,            -- JSON; for an essay, its points
            confidence real not null,
            waits integer not null,         -- store.answers.Waits
            primary key (test, field)
        ) without rowid;
        create index answers_by_reading on answers (exam, field, value, confidence);
        create index answers_waiting on answers (waits, exam, field) where waits;

        update tests set stale = 1 where status != 'withdrawn';

        pragma user_version = 3;
    """)


@migrations()
def archiving(db: Database) -> None:
    db.executescript("""
        create table confirmations (        -- of archives that the office has imported
            exam text not null,
            code text not null,             -- follows from all that the archive held
            primary key (exam, code)
        ) without rowid;

        pragma user_version = 4;
    """)


@migrations()
def doubts_of_order(db: Database) -> None:
    db.executescript("""
        alter table scans add column out_of_turn integer not null default 0;  -- the file before is another scanner's
        alter table scans add column by_time integer not null default 0;      -- its name does not tell its place
        alter table scans add column since_last real not null default 0;      -- seconds, by the scanner's clock

        pragma user_version = 5;
    """)
