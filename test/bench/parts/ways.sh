# The third call of each bad plan, in each way that its rows can be read.

ways=(cursor loop copy create insert refresh concurrent)

# Prints one request, which leaves nothing behind.
request() {
    local query=${statements%;*}
    case $1 in
    cursor) echo "BEGIN \; DECLARE c CURSOR FOR $query \; FETCH 10 c \; FETCH ALL c \; ROLLBACK;" ;;
    loop) echo "DO \$\$ DECLARE each_row record; BEGIN FOR each_row IN $query LOOP END LOOP; END \$\$;" ;;
    copy) echo "COPY ($query) TO STDOUT;" ;;
    create) echo "BEGIN \; CREATE TABLE made AS $query \; ROLLBACK;" ;;
    insert) echo "BEGIN \; INSERT INTO copied $query \; ROLLBACK;" ;;
    refresh) echo 'REFRESH MATERIALIZED VIEW kept;' ;;
    concurrent) echo 'REFRESH MATERIALIZED VIEW CONCURRENTLY kept;' ;;
    esac
}

third_ms() { with "$1" time_repeatedly 3 "$(request "$2")" | tail -n 1; }

find_cases
restart
table 'The third call, over stock' Case "${ways[@]}"
for folder in "${folders[@]}"; do
    use_folder "$folder"
    sql -c "CREATE MATERIALIZED VIEW kept (first) AS $statements" -c 'CREATE UNIQUE INDEX ON kept (first)' -c 'CREATE TABLE copied (LIKE kept)'
    cells=()
    for way in "${ways[@]}"; do
        start_afresh
        cells+=("$(ratio "$(third_ms pg_margin.mode=off "$way")" "$(third_ms "$resolve" "$way")" %.0fx)")
    done
    sql -c 'DROP MATERIALIZED VIEW kept' -c 'DROP TABLE copied'
    row "$name" "${cells[@]}"
done
