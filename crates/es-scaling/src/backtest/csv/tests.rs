use super::*;

fn read(text: &str, format: &CsvFormat) -> Result<Vec<(String, f64)>, String> {
    let trace = Trace::from_csv(text, format).map_err(|error| error.to_string())?;
    Ok(trace.points().iter().map(|(time, load)| (time.to_string(), *load)).collect())
}

fn clean() -> Result<Vec<(String, f64)>, String> {
    Ok(vec![("2026-03-12T23:30:00Z".to_owned(), 1250.5), ("2026-03-13T00:00:00Z".to_owned(), 80.0)])
}

#[test]
fn every_layout_gives_the_clean_answer() {
    for text in [
        "timestamp,value\nA,1250.5\nB,80\n",
        "A,1250.5\nB,80",
        "\u{feff}sep=,\r\n\"Time\",\"sum(rate(requests[5m]))\"\r\nA,1250.5\r\nB,80\r\n",
        "sep=;\nZeit;Last\nA;1250,5\nB;80\n",
        "Requests, March 2026\nExported,2026-03-14\n\nwhen,load\n\nB,80\n,\n  \nA,\"1,250.5\"\n",
        "Requests;;\n;;\nZeit;Last;\nA;1.250,5;\n;;\nB;80,0;\n",
        "# from the gateway\rtime\tload\rA\t1 250,5\rB\t8e1\r",
        "load, time\n1250.5, A\n 80 , \"B\"\n",
        ",time,load\n0,A,1250.5\n1,B,80\n",
        "Series;Time;Value\nweb;A;1250.5\nweb;B;80\n",
        "time|load\n2026-03-12T23:00:00Z|\nA|1250.5\nA|1250.5\n2026-03-12T23:45:00Z|null\nB|80\n",
        "date,time,load\n2026-03-12,23:30,1250.5\n2026-03-13,0:00,80\n",
        ",n,_start,_time,_value\n,0,2026-03-01T00:00:00Z,A,1250.5\n,0,2026-03-01T00:00:00Z,B,80",
        "exported,time,load\n2026-04-01,A,1250.5\n2026-04-01,B,80\n",
        "from,to,load\nA,B,1250.5\nB,2026-03-13 00:30:00,80\n",
        "series,time,load\n5xx,A,1250.5\n5xx,B,80\n",
        "Errors,shop\nTime,5xx\nA,1250.5\nB,80\n",
    ] {
        let text = text.replace('A', "2026-03-12 23:30:00").replace('B', "2026-03-13 00:00:00");
        assert_eq!(read(&text, &CsvFormat::default()), clean(), "{text}");
    }
}

#[test]
fn every_spelling_of_time_gives_the_clean_answer() {
    for (first, second) in [
        ("2026-03-13T02:30:00+03:00", "2026-03-13T00:00:00.000Z"),
        ("2026-03-12 23:30:00 UTC", "2026-03-12 19:00:00 -0500"),
        ("1773358200", "1773360000.0"),
        ("1773358200000", "1773360000000000000"),
        ("202603122330", "20260313"),
        ("46093.9791666667", "46094"),
        ("2026/3/12 23:30", "2026-03-13"),
        ("12.03.2026 23:30", "13.03.26 00:00:00"),
        ("12/03/2026 23:30", "13/03/2026 00:00"),
        ("3/12/26 11:30 PM", "3/13/26 12:00:00 am"),
        ("Mar 12, 2026 @ 23:30:00.000", "Fri, 13 March 2026 00:00:00 GMT"),
    ] {
        let text = format!("time,load\n\"{first}\",1250.5\n\"{second}\",80\n");
        assert_eq!(read(&text, &CsvFormat::default()), clean(), "{text}");
    }
}

#[test]
fn a_unit_is_dropped_and_its_multiple_applied() {
    for (first, second, expected) in [
        ("1500 req/s", "0", [1500.0, 0.0]),
        ("1.50K req/s", "851 req/s", [1500.0, 851.0]),
        ("1.5 K", "2 Mil", [1500.0, 2e6]),
        ("1.5B ops/s", "2M ops/s", [1.5e9, 2e6]),
        ("900 B/s", "1.5 kB/s", [900.0, 1500.0]),
        ("900 B", "2 MiB", [900.0, 2_097_152.0]),
        ("45.5%", "50%", [45.5, 50.0]),
        ("3 Messages", "4 Messages", [3.0, 4.0]),
        ("1,5 K", "851", [1500.0, 851.0]),
        ("12,34,567", "1,000", [1_234_567.0, 1000.0]),
        ("1.500", "1.734", [1.5, 1.734]),
    ] {
        let text = format!("Time,load\n1773358200,\"{first}\"\n1773360000,\"{second}\"\n");
        let points = read(&text, &CsvFormat::default()).unwrap();
        assert_eq!([points[0].1, points[1].1], expected, "{text}");
    }
}

#[test]
fn every_spelling_of_no_value_is_a_gap() {
    for missing in ["NaN", "n/a", "N/A", "#N/A", "NA", "-", "—", "None", "NULL", "No data", "\\N"]
    {
        let text = format!(
            "t,v\n1773358000,{missing}\n1773358200,1250.5\n1773359000,{missing}\n1773360000,80\n"
        );
        assert_eq!(read(&text, &CsvFormat::default()), clean(), "{text}");
    }
}

#[test]
fn a_fault_names_its_line_and_its_cause() {
    for (text, expected) in [
        ("t,v\r\n\r\nA,1\r\n\r\n\r\nB,?\r\n", "line 6: the load \"?\" is not a number"),
        ("t,v\nA,many\nB,1\n", "line 2: the load \"many\""),
        ("A,+Inf\nB,1\n", "line 1: the load \"+Inf\""),
        ("A,1\nB,1e999\n", "line 2: the load \"1e999\""),
        ("A,900 ms\nB,1.2 s\n", "line 2: the load \"1.2 s\" has another unit than \"900 ms\""),
        ("A,2\nB,500m\n", "line 2: the load \"500m\" has another unit"),
        ("t,v\nA,low\nB,high\n", "line 2: \"2026-03-12 23:30:00,low\" is not a time and a number"),
        ("A;1,500\nB;851\n", "line 1: \"1,500\" could have decimals or thousands"),
        ("A\t1.500\nB\t1.734\n", "line 1: \"1.500\" could have decimals or thousands"),
        ("A,1.500 req/s\nB,851 req/s\n", "line 1: \"1.500 req/s\" could have decimals or"),
        ("A,1\nB,-1\n", "line 2: the load at 2026-03-13T00:00:00Z is -1"),
        ("t,v\n2026-02-30 00:00,1\nA,1\nB,1\n", "line 2: \"2026-02-30 00:00\" is not a time"),
        ("t,v\nyesterday,1\nA,1\nB,1\n", "line 2: \"yesterday\" is not a time"),
        ("A,1\nB,1\nTotal,2\n", "line 3: \"Total\" is not a time"),
        ("A,1\n2026-03-13 00:00 CET,1\n", "line 2: \"2026-03-13 00:00 CET\" is not a time"),
        ("t,v\n01/02/2026,1\n01/03/2026,2\n", "line 2: the date \"01/02/2026\" is ambiguous"),
        (
            "13/02/2026,1\n02/14/2026,2\n",
            "line 2: the date \"02/14/2026\" has its day and month in another order",
        ),
        ("t,v\nA,7\nB,\"1,250\"\n", "line 3: \"1,250\" could have decimals or thousands"),
        ("A;1,5\nB;1.5\n", "line 2: \"1.5\" has another decimal mark"),
        ("t,v\nA,1\nB,1,5\n", "line 3: more than 2 columns"),
        ("t,eu,us\nA,1,2\nB,1,2\n", "line 1: the load could be \"eu\" or \"us\""),
        (
            "A,1\nB,1\n2062-03-13 00:00,1\n",
            "line 3: 2062-03-13T00:00:00Z is more than the limit of 1096 days",
        ),
        ("0,1\nA,1\nB,1\n", "line 1: 1970-01-01T00:00:00Z is more than the limit"),
        ("A,1\nB,1\nA,2\n", "line 3: 2026-03-12T23:30:00Z has another load on line 1"),
        ("t,v\nA,1\n", "line 2: a trace needs rows"),
        ("", "there is no row"),
    ] {
        let text = text.replace('A', "2026-03-12 23:30:00").replace('B', "2026-03-13 00:00:00");
        let error = read(&text, &CsvFormat::default()).unwrap_err();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
}

#[test]
fn a_file_past_a_limit_is_refused_before_it_is_parsed() {
    let error = |text: String| read(&text, &CsvFormat::default()).unwrap_err();
    assert_eq!(error("\n".repeat(2_000_001)), "line 2000001: past the limit of 2000000 rows");
    assert_eq!(
        error(format!("t,v\n{}", ",".repeat(70_000))),
        "line 2: longer than the limit of 64 KiB"
    );
}

#[test]
fn a_format_settles_each_doubt() {
    let text = "t;eu;us\n01/02/2026;0;1.250\n01/03/2026;0;80\n";
    for column in ["us", "3"] {
        let format = CsvFormat {
            column: Some(column.to_owned()),
            date_order: Some(DateOrder::MonthFirst),
            decimal_mark: Some(DecimalMark::Comma),
        };
        assert_eq!(read(text, &format).unwrap()[0], ("2026-01-02T00:00:00Z".to_owned(), 1250.0));
    }
}

#[test]
fn gaps_and_a_repeated_hour_are_reported() {
    let rows = (0..1000).map(|hour| match hour {
        ..500 | 600..603 => format!("{},\n", 1_773_360_000 + 3600 * hour),
        _ => format!("{},1\n", 1_773_360_000 + 3600 * hour),
    });
    let trace =
        Trace::from_csv(&(rows.collect::<String>() + "1775160000,2\n"), &CsvFormat::default())
            .unwrap();
    let hours: Vec<_> =
        trace.gaps().iter().map(|gap| gap.to.duration_since(gap.from).as_hours()).collect();
    assert_eq!(
        (hours, trace.conflicts(), trace.points()[0].1),
        (vec![4], &[trace.start()][..], 2.0)
    );
}
