-- What a second connection does to a RandomSchema while a statement has its snapshot, and undoes.
CREATE TABLE public.taken_out (name text, line jsonb);

-- It changes every table's rows. With a column, it also makes that unique in the tables whose
-- lock it can get.
CREATE PROCEDURE public.change_tables(unique_column text) LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{plain1, plain2, plain3, guarded, part2_0}'::text[] LOOP
        EXECUTE format('WITH gone AS (DELETE FROM %1$I t WHERE EXISTS (SELECT FROM %1$I WHERE %2$I = t.%2$I AND id < t.id) RETURNING t)
                        INSERT INTO public.taken_out SELECT %1$L, to_jsonb(t) FROM gone', name, coalesce(unique_column, 'a'));
        IF unique_column IS NULL THEN
            EXECUTE format('INSERT INTO %1$I SELECT id + 5000, k, a, b, s FROM %1$I WHERE id < 9', name);
            CONTINUE;
        END IF;
        BEGIN
            EXECUTE format('CREATE UNIQUE INDEX %I ON %I (%I)', name || '_for_now', name, unique_column);
        EXCEPTION WHEN lock_not_available THEN
        END;
    END LOOP;
END $$;

CREATE PROCEDURE public.restore_tables() LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    table_name text;
BEGIN
    FOREACH table_name IN ARRAY '{plain1, plain2, plain3, guarded, part2_0}'::text[] LOOP
        EXECUTE format('DROP INDEX IF EXISTS %2$I; DELETE FROM %1$I WHERE id > 5000;
                        INSERT INTO %1$I SELECT (jsonb_populate_record(NULL::%1$I, line)).* FROM public.taken_out WHERE name = %1$L',
                       table_name, table_name || '_for_now');
    END LOOP;
    DELETE FROM public.taken_out;
END $$;

-- Triggers would change the rows that are put back.
ALTER PROCEDURE public.change_tables SET session_replication_role = replica;
ALTER PROCEDURE public.restore_tables SET session_replication_role = replica;
